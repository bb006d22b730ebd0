// Edits a whole file. It never overwrites a version that the user was not warned of, nor loses a draft.

import { call, clearRefusal, confirmed, element, goTo, showRefusal, toast } from "./api.js";

const WATCH_MILLISECONDS = 2000;

export function edit(form) {
  const { editor: address, back } = form.dataset;
  const field = form.elements.text;
  const part = (name) => form.querySelector(`[data-${name}]`);
  let opened = { text: field.defaultValue, version: form.dataset.version };
  let theirs = null;
  let compared = null; // The newer version that the user asked to see or was refused for, and the draft as it then was.
  let trouble = null;
  let isSaving = false;

  function keepDraft() {
    const draft = JSON.stringify({ opened, text: field.value });
    if (field.value === opened.text) sessionStorage.removeItem(address);
    else sessionStorage.setItem(address, draft);
    const used = [...field.value].length;
    if (part("used")) [part("used").textContent, form.querySelector("meter").value] = [used.toLocaleString("en"), used];
    if (!part("comparison").hidden) compare();
  }

  function compare() {
    const show = (name, text, other, mark) => {
      const shared = new Set(other.split("\n"));
      const lines = text.replace(/\n$/, "").split("\n");
      part(name).replaceChildren(...lines.map((line) => element("span", { className: shared.has(line) ? "" : mark }, line)));
    };
    show("theirs", theirs.text, field.value, "removed");
    show("mine", field.value, theirs.text, "added");
    part("comparison").hidden = false;
  }

  function showConflict() {
    if (compared?.version !== theirs.version) compared = { version: theirs.version, draft: field.value };
    compare();
  }

  /** Whether the draft was reworked in sight of the newer version, or has all of its changes. */
  function isMerged() {
    if (compared?.version === theirs.version && compared.draft !== field.value) return true;
    const [old, newer, mine] = [opened.text, theirs.text, field.value].map((text) => new Set(text.split("\n")));
    const changed = [...old, ...newer].filter((line) => old.has(line) !== newer.has(line));
    return changed.length > 0 && changed.every((line) => mine.has(line) === newer.has(line));
  }

  function warnOf(current) {
    theirs = current.version === opened.version ? null : current;
    part("banner").hidden = !theirs;
    if (!theirs) part("comparison").hidden = true;
    else if (!part("comparison").hidden) compare();
  }

  function leave(message) {
    trouble?.remove();
    opened = { ...opened, text: field.value };
    keepDraft();
    goTo(back, message);
  }

  async function watch() {
    try {
      const current = await call("GET", address);
      trouble = trouble?.remove();
      if (!isSaving) warnOf(current);
    } catch (error) {
      trouble ??= toast(`${error.message} Your draft is safe here.`, "warning");
    }
  }

  async function save(version) {
    if (isSaving) return;
    isSaving = field.readOnly = true; // What was typed meanwhile would be left behind.
    clearRefusal(form);
    try {
      leave((await call("PUT", address, { text: field.value, version })).receipt);
    } catch (error) {
      isSaving = field.readOnly = false;
      showRefusal(error, form);
      if (error.problem?.type !== "conflict") return;
      await watch();
      if (theirs) showConflict();
    }
  }

  const mayDropDraft = () => field.value === opened.text || confirmed("Your draft will be lost.", "Discard my draft");
  const acts = {
    compare: showConflict,
    async cancel() {
      if (await mayDropDraft()) leave();
    },
    async reload() {
      if (!(await mayDropDraft())) return;
      opened = theirs ?? opened;
      field.value = opened.text;
      warnOf(opened);
      clearRefusal(form);
      keepDraft();
    },
    async overwrite() {
      const { version } = theirs;
      const question = "Replace the newer version with your draft? The history keeps what you replace.";
      if (await confirmed(question, "Overwrite")) await save(version);
    },
  };

  form.addEventListener("input", keepDraft);
  form.addEventListener("click", ({ target }) => acts[target.closest("[data-act]")?.dataset.act]?.());
  form.addEventListener("submit", (event) => (event.preventDefault(), save((theirs && isMerged() ? theirs : opened).version)));
  addEventListener("beforeunload", (event) => field.value !== opened.text && event.preventDefault());

  const draft = JSON.parse(sessionStorage.getItem(address));
  if (draft) {
    const current = opened;
    [opened, field.value] = [draft.opened, draft.text];
    warnOf(current);
    keepDraft();
  }
  setInterval(() => document.hidden || isSaving || watch(), WATCH_MILLISECONDS);
}
