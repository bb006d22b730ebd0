// A form, a button or a switch with `data-api="METHOD address"` calls the API, then refreshes the page.
//
//   data-body     JSON to send along with the fields
//   data-confirm  a question to ask first; `data-verb` labels the yes
//   data-details  where to fetch what to show under that question; the boxes ticked there join the address
//   data-done     what to say, if the answer has no `receipt`
//   data-then     where to go instead of refreshing; `{name}` is a field of the answer
//   data-drop     on a form with a file field: files dropped on the page are sent at once
//   data-versions on the same: the user is asked whether a file replaces one of its name
//
// An empty field is left out, unless it has `data-keep`. `name[]` and `data-lines` make lists, and
// `a.b` nests. The element then emits `answered`, whose default is the refresh.

import { call, clearRefusal, confirmed, goTo, request, showRefusal, toast } from "./api.js";
import { refresh } from "./live.js";
import { upload } from "./uploads.js";

function valueOf(field) {
  if (field.type === "checkbox") return field.checked;
  if ("lines" in field.dataset) return field.value.split("\n").map((line) => line.trim()).filter(Boolean);
  if (field.value === "") return "keep" in field.dataset ? "" : undefined;
  return field.type === "number" ? field.valueAsNumber : field.value;
}

function bodyOf(source, submitter) {
  if (source.querySelector("input[type=file]")) return new FormData(source, submitter);
  const body = JSON.parse(source.dataset.body ?? "{}");
  for (const field of source.elements ?? [source]) {
    if (!field.name || field.disabled || (field.matches("button") && field !== submitter)) continue;
    const path = field.name.replace("[]", "").split(".");
    const [key, holder] = [path.pop(), path.reduce((outer, part) => (outer[part] ??= {}), body)];
    if (field.name.endsWith("[]")) (holder[key] ??= []).push(...(field.checked === false ? [] : [field.value]));
    else holder[key] = valueOf(field);
  }
  return body;
}

function undoOf({ change }, address) {
  const profile = address.match(/^\/api\/profiles\/[^/]+/)?.[0];
  if (change?.status !== "applied" || !profile || address.endsWith("/undo")) return null;
  const undo = () => call("POST", `${profile}/history/${change.id}/undo`);
  return ["Undo", () => undo().then(({ receipt }) => (toast(receipt), refresh()), showRefusal)];
}

async function act(source, submitter = null) {
  const { api, confirm, details, verb, done, then } = source.dataset;
  const [method, address] = api.split(" ");
  const form = source.matches("form") ? source : null;
  const takeBack = () => source.type === "checkbox" && (source.checked = source.defaultChecked);
  if (source.ariaBusy) return;
  try {
    source.ariaBusy = "true";
    const shown = details && (await (await request("GET", details)).text());
    source.ariaBusy = null;
    if (confirm && !(await confirmed(confirm, verb ?? (source.textContent.trim() || "Go ahead"), shown))) return takeBack();
    source.ariaBusy = "true";
    const body = bodyOf(source, submitter);
    const fields = details ? document.querySelector("#confirm form") : method === "GET" && form;
    const query = fields ? `?${new URLSearchParams(new FormData(fields))}` : "";
    const sent = ["GET", "DELETE"].includes(method) ? undefined : body;
    const answer = await ("versions" in source.dataset ? upload(address, body) : call(method, address + query, sent));
    if (form) clearRefusal(form);
    if (!source.dispatchEvent(new CustomEvent("answered", { detail: answer, bubbles: true, cancelable: true }))) return;
    if (answer.still_in?.length) toast(`The same words are still in: ${answer.still_in.join(", ")}.`, "warning");
    const message = answer.receipt ?? done;
    if (then) return goTo(then.replace(/(?:\{|%7B)(\w+)(?:\}|%7D)/g, (_, key) => encodeURIComponent(answer[key])), message);
    if (message) toast(message, "", undoOf(answer, address));
    source.closest("dialog")?.close();
    source.closest(".menu")?.removeAttribute("open");
    if (form && JSON.stringify(bodyOf(form, submitter)) === JSON.stringify(body)) form.reset(); // Else, more was typed.
    await refresh();
  } catch (error) {
    takeBack();
    showRefusal(error, form);
    // The fields that were not edited then show what has changed, and the next try is judged on that.
    if (error.problem.type === "conflict") await refresh();
  } finally {
    source.ariaBusy = null;
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  act(event.target, event.submitter);
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-api]");
  if (button) act(button);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("input[data-api]")) act(target);
  else if (target.matches("[data-drop] input[type=file]")) target.form.requestSubmit();
});

for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    const field = document.querySelector("[data-drop] input[type=file]");
    if (!field || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.toggleAttribute("data-dropping", kind === "dragover");
    if (kind !== "drop") return;
    field.files = event.dataTransfer.files;
    field.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
