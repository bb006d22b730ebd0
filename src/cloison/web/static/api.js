// Calls to the JSON API, and the ways to tell the user how they went.

const TOAST_MILLISECONDS = 5000;
const UNREACHABLE = "cloison does not answer. Check that `cloison serve` is running, then try again.";
const TOO_LARGE = "It takes nothing so large. Raise its limit (`client_max_body_size` in nginx), or send less.";

export class Refusal extends Error {
  constructor(problem) {
    const remedy = problem.cause && commands()[2][problem.code];
    super(remedy ? `${problem.cause} ${remedy}` : problem.message);
    this.problem = problem;
  }
}

/** The response of a call that worked. Any other throws a Refusal. */
export async function request(method, address, body, signal) {
  const headers = { "X-CSRF-Token": document.querySelector("meta[name=csrf]").content };
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(address, { method, headers, body, signal }).catch((error) => {
    throw error.name === "AbortError" ? error : new Refusal({ type: "offline", message: UNREACHABLE });
  });
  for (const warning of JSON.parse(response.headers.get("Cloison-Warnings") ?? "[]")) {
    toast(warning, "warning");
  }
  if (response.ok) return response;
  const isOurs = response.headers.get("Content-Type")?.includes("json");
  const cause = response.status === 413 ? TOO_LARGE : UNREACHABLE;
  const foreign = { type: "proxy", message: `The server in between answered ${response.status}. ${cause}` };
  throw new Refusal(isOurs ? ((await response.json()).error ?? foreign) : foreign);
}

export async function call(method, address, body) {
  const response = await request(method, address, body);
  return response.status === 204 ? {} : response.json();
}

/** Text is only ever set as text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const commands = () => JSON.parse(document.getElementById("toasts").dataset.commands);

/** The address and the label of the page that does what a terminal's command does. */
function pageOf(command) {
  const [shape, places] = commands();
  const [, profile = location.pathname.match(/^\/p\/([^/]+)/)?.[1], words = ""] = command.match(shape) ?? [];
  const [, label, inside, outside] = places.find(([pattern]) => words.match(pattern)) ?? [];
  return [profile && inside ? inside.replace("{}", profile) : outside, label];
}

/** As the `with_code` of templates. */
export function withCode(message) {
  const offered = new Set();
  const asCode = (command) => {
    const [href, label] = pageOf(command);
    const code = element("code", {}, command);
    if (!href || offered.has(href)) return code;
    offered.add(href);
    return [code, " ", href === location.pathname ? "(on this page)" : element("a", { className: "instead", href }, label)];
  };
  return element("span", {}, ...message.split(/`([^`]+)`/).flatMap((part, n) => (n % 2 ? asCode(part) : part)));
}

/** Good news goes away by itself. `action` is [label, function]. */
export function toast(message, kind = "", action = null) {
  const shelf = document.getElementById("toasts");
  [...shelf.children].find((old) => old.dataset.message === message)?.remove();
  const shown = element("div", { className: `notice ${kind}` }, withCode(message));
  const button = (label, act) => element("button", { className: "quiet", onclick: () => (shown.remove(), act?.()) }, label);
  shown.dataset.message = message;
  shown.append(element("span", { className: "actions" }, ...(action ? [button(...action)] : []), button("Close")));
  shelf.append(shown);
  if (!kind) setTimeout(() => shown.remove(), TOAST_MILLISECONDS * (action ? 2 : 1));
  return shown;
}

/** In the form that it is about, if there is one. */
export function showRefusal(error, form = null) {
  if (!(error instanceof Refusal)) {
    toast(`The console failed: ${error.message}. Reload the page.`, "bad");
    throw error;
  }
  if (!form?.isConnected) return void toast(error.message, "bad");
  clearRefusal(form);
  const shown = element("p", { className: "notice bad", role: "alert" }, withCode(error.message));
  shown.dataset.refusal = shown.dataset.own = "";
  form.append(shown);
  shown.scrollIntoView({ block: "nearest" });
}

export function clearRefusal(form) {
  form.querySelector("[data-refusal]")?.remove();
}

/** `details` is the server's HTML, in which it has escaped whatever a user or a model wrote. */
export function confirmed(question, verb, details = "") {
  const dialog = document.getElementById("confirm");
  dialog.classList.toggle("wide", Boolean(details));
  dialog.querySelector("[data-details]").replaceChildren(...new DOMParser().parseFromString(details, "text/html").body.children);
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  dialog.scrollTop = 0;
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/** With a message to show on arrival, beside the warnings that the user has not closed. */
export function goTo(address, message) {
  const warnings = [...document.querySelectorAll("#toasts .warning")].map(({ dataset }) => [dataset.message, "warning"]);
  sessionStorage.setItem("toasts", JSON.stringify(message ? [[message], ...warnings] : warnings));
  location.assign(address);
}

export function toastOnArrival() {
  for (const carried of JSON.parse(sessionStorage.getItem("toasts")) ?? []) toast(...carried);
  sessionStorage.removeItem("toasts");
}
