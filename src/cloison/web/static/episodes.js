import { toast } from "./api.js";

document.addEventListener("answered", ({ detail: { still_in: places, left } }) => {
  for (const { file, text, problem } of left ?? []) {
    toast(`${file} still says “${text}”. ${problem || "It is not in the episode's own words, so change it yourself."}`, "warning");
  }
  if (places?.length) toast(`The episode is gone, but the same words are still in: ${places.join(", ")}.`, "warning");
});
