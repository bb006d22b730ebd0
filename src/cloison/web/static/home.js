// Review and the pages of the whole home: `data-on-arrival` is pressed once, `data-example` fills its
// form's field, and when an item leaves a `data-queue` the focus goes to the one that takes its place.

import "./actions.js";
import { toast } from "./api.js";
import { refresh } from "./live.js";

let left = null;

document.addEventListener("click", ({ target }) => {
  const example = target.closest("[data-example]");
  if (!example) return;
  const field = example.form.querySelector("input");
  field.value = example.dataset.example;
  field.focus();
});

const isPartlyRefused = ({ fixes = [], entries = [], kept = [], not_found = 0 }) =>
  kept.length || not_found || fixes.some((fix) => !fix.done) || entries.some((entry) => !["written", "proposed"].includes(entry.state));

document.addEventListener("answered", (event) => {
  const item = event.target.closest("[data-queue] > *");
  left = item && { id: item.id, next: (item.nextElementSibling ?? item.previousElementSibling)?.id };
  if (!isPartlyRefused(event.detail)) return;
  event.preventDefault();
  toast(event.detail.receipt, "warning");
  refresh();
});

document.addEventListener("refreshed", () => {
  if (left && !document.getElementById(left.id)) {
    // The item, and not its button: a second Enter must not accept what has not been read.
    const next = document.getElementById(left.next) ?? document.getElementById("main");
    next.tabIndex = -1;
    next.focus({ preventScroll: true });
  }
  left = null;
});

document.querySelector("[data-on-arrival]")?.click();
