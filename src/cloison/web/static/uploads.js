// Uploads. A file that has the name of an earlier one may be its new version, so the user is asked.

import { Refusal, call, element } from "./api.js";

function choice(question) {
  const button = (value, label, className = "") => element("button", { value, className }, label);
  const buttons = element("div", { className: "row end" }, button("", "Cancel"), button("keep", "Keep both"), button("replace", "Replace", "primary"));
  const form = element("form", { method: "dialog", className: "stack" }, element("h2", {}, "Replace it?"), element("p", {}, question), buttons);
  const dialog = element("dialog", { id: "replace", ariaLabel: "Replace it?" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => (dialog.remove(), resolve(dialog.returnValue))));
}

export async function upload(address, body, ifExists = "ask") {
  try {
    return await call("POST", `${address}${address.includes("?") ? "&" : "?"}if_exists=${ifExists}`, body);
  } catch (error) {
    if (error.problem?.code !== "name_taken") throw error;
    const chosen = await choice(error.problem.cause);
    if (!chosen) throw new Refusal({ type: "conflict", message: "The new version was not uploaded." });
    return upload(address, body, chosen);
  }
}
