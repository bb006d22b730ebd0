import { toast } from "./api.js";

document.addEventListener("answered", ({ detail: { left } }) => {
  for (const { file, text, problem } of left ?? []) {
    toast(`${file} still says “${text}”. ${problem || "It is not in the episode's own words, so change it yourself."}`, "warning");
  }
});
