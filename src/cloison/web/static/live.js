// Keeps a page current: it is fetched again and morphed, so that focus, folds and typed text stay.
// An element marked `data-own` belongs to a script, and is left alone.
// The fields of a form marked `data-private` go in a header, and so stay out of the address.

import { toast } from "./api.js";

let latest = 0;
let lastSeen = null;
let trouble = null;
const headers = { Accept: "text/html" };

export const isEdited = (field) =>
  field.matches("input[type=checkbox]")
    ? !field.dataset.api && field.checked !== field.defaultChecked
    : field.matches("select")
      ? field.selectedIndex !== Math.max([...field.options].findIndex((option) => option.defaultSelected), 0)
      : field.matches("input, textarea") && field.value !== field.defaultValue;

const callbacks = {
  beforeNodeMorphed: (old) => !(old instanceof Element && (old.matches("[data-own], dialog[open]") || isEdited(old))),
  beforeNodeRemoved: (old) => !(old instanceof Element && old.matches("[data-refusal], dialog[open]")),
  beforeAttributeUpdated: (name, node) => !(name === "open" && node.matches("details")),
};

export async function refresh({ ifChanged = false } = {}) {
  const mine = ++latest;
  const response = await fetch(location.href, { headers }).catch(() => null);
  const html = await response?.text().catch(() => null);
  if (mine !== latest) return;
  if (response?.ok && ifChanged && html === lastSeen && !trouble) return;
  const fresh = new DOMParser().parseFromString(html ?? "", "text/html");
  if (!response?.ok || !html) {
    const cause = fresh.querySelector("[data-problem]")?.textContent ?? "cloison does not answer.";
    trouble ??= toast(`This page is no longer up to date. ${cause}`, "warning");
    return;
  }
  trouble?.remove();
  [trouble, lastSeen] = [null, html];
  for (const id of ["side", "main"]) {
    const [old, replacement] = [document.getElementById(id), fresh.getElementById(id)];
    if (old && replacement) Idiomorph.morph(old, replacement, { callbacks });
  }
  document.dispatchEvent(new Event("refreshed"));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("private" in form.dataset)) return;
  event.preventDefault();
  headers["Cloison-Fields"] = new URLSearchParams(new FormData(form)).toString();
  form.ariaBusy = "true";
  await refresh();
  form.ariaBusy = null;
});

export async function follow() {
  for (;;) {
    const seconds = () => Number(document.getElementById("main")?.dataset.live);
    // A second at a time, since a refresh may shorten the wait.
    for (let waited = 0; waited < (seconds() || 1); waited++) await new Promise((resolve) => setTimeout(resolve, 1000));
    const isBusy = document.querySelector("dialog[open], [aria-busy]") || !getSelection().isCollapsed;
    if (seconds() && !document.hidden && !isBusy) await refresh({ ifChanged: true });
  }
}
