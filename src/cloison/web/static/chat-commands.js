// The slash commands, attachments, stores, and sending on what the profile has no bank for.

import { call, element, goTo, showRefusal } from "./api.js";
import { api, card, facts, fetched, opened, part, refusal, show, showPanel, showRail, showReceipt, waiting } from "./chat-room.js";
import { measure } from "./chat-turn.js";
import { refresh } from "./live.js";
import { upload } from "./uploads.js";

function needed(argument, what) {
  if (!argument) throw refusal(`Write ${what} after the command.`);
  return argument;
}

export const commands = {
  "/new": () => goTo(facts().pages),
  "/quit": () => goTo(facts().pages),
  async "/resume"(written) {
    const all = `${facts().root}/conversations`;
    const asked = encodeURIComponent(needed(written, "a conversation's id, or `last`,"));
    const found = written === "last" ? (await call("GET", all)).items.find(isAnotherOfTheUsers) : await call("GET", `${all}/${asked}`);
    if (!found) throw refusal("There is no other conversation yet.");
    goTo(`${facts().pages}/${found.id}`);
  },
  "/search"(words) {
    const field = part("finder").elements.q;
    showRail(true);
    field.value = words;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    field.focus();
  },
  async "/remember"(text) {
    needed(text, "what to remember");
    const [, flag, section, fact] = text.match(/^--(user|section\s+(\S+))(?:\s+|$)(.*)$/s) ?? [];
    if (!flag && "noBank" in facts()) return show(offer(text));
    const [route, body] = flag ? ["memory", { text: fact, section, user: !section }] : ["episodes", { text }];
    const { receipt, change } = await call("POST", `${facts().root}/${route}`, body);
    const undo = () => call("POST", `${facts().root}/history/${change.id}/undo`).then((undone) => showReceipt(undone.receipt), showRefusal);
    showReceipt(receipt, ...(change ? [element("button", { className: "quiet", onclick: undo }, "Undo")] : []));
  },
  "/skills": () => show(card("skills")),
  "/help": () => show(card("help")),
  "/attach": () => part("files").click(),
  async "/detach"(name) {
    const path = encodeURIComponent(needed(name, "the file's name"));
    await opened();
    showReceipt((await call("DELETE", api(`attachments?path=${path}`))).receipt);
    await refresh();
  },
  async "/store"(name) {
    if (!name) return void setTimeout(() => (part("stores").open = true));
    const on = ![...document.querySelectorAll("[data-store]:checked")].some((field) => field.dataset.store === name);
    await switchStore(name, on);
    showReceipt(`The store ${name} is ${on ? "on" : "off"} for this conversation.`);
  },
  "/why"() {
    const last = [...document.querySelectorAll(".turn[data-turn]")].at(-1);
    if (!last) throw refusal("Nothing has been asked yet.");
    return showPanel(`why/${last.dataset.turn}`);
  },
  async "/context"() {
    await opened();
    show(...(await waiting("Measuring…", () => fetched("window"))));
  },
  async "/compact"() {
    await opened();
    showReceipt((await waiting("Summarising the older messages…", () => call("POST", api("compact")))).receipt);
    await measure();
  },
};

const isAnotherOfTheUsers = ({ id, channel }) => id !== facts().conversation && !["job", "sub-agent"].includes(channel);

export async function switchStore(store, on) {
  await opened();
  await call("POST", api("stores"), { store, on });
  for (const field of document.querySelectorAll("[data-store]")) field.defaultChecked = field.checked;
  await refresh();
}

let [uploads, refused] = [Promise.resolve(), false];

/** A message waits for the uploads under way, and is held back once if one of them was refused. */
export async function uploaded() {
  await uploads;
  if (!refused) return;
  refused = false;
  throw refusal("Your message was not sent, since a file was not attached. Send it again to go on without that file.");
}

async function send(file, store, ifExists) {
  const body = new FormData();
  body.set("file", file);
  if (store) body.set("store", store);
  await opened();
  return upload(api("attachments"), body, ifExists);
}

/** One file that cannot be read does not keep out the others. */
export function attach(files, { store = "", ifExists = "ask" } = {}) {
  refused = false; // What is attached after a refusal stands in for that file.
  for (const file of files) {
    const both = async () => {
      if (store && !file.type.startsWith("image/")) await send(file, store, ifExists);
      part("announcer").textContent = (await send(file, "", ifExists)).receipt;
      await refresh();
    };
    uploads = uploads.then(() => waiting(`Reading ${file.name}…`, both)).catch((error) => ((refused = true), showRefusal(error)));
  }
}

export function offer(text, turn = "") {
  const made = card("send-on");
  made.querySelector("blockquote").textContent = text;
  made.dataset.turn = turn;
  suggest(made);
  return made;
}

const suggestions = new Map();

export async function suggest(offered) {
  const text = offered.querySelector("blockquote").textContent;
  if (!suggestions.has(text)) suggestions.set(text, call("POST", "/api/place", { text }).catch(showRefusal));
  const placed = await suggestions.get(text);
  const suggested = placed?.sure && placed.profile;
  for (const button of offered.querySelectorAll("[data-send-to]")) button.classList.toggle("suggested", button.dataset.sendTo === suggested);
}

export async function sendOn(button) {
  const offered = button.closest(".send-on");
  const [text, turn] = [offered.querySelector("blockquote").textContent, Number(offered.dataset.turn)];
  const said_in = turn ? { conversation: facts().conversation, turn } : null;
  const { receipt } = await call("POST", `${facts().root}/episodes/send-on`, { text, to: button.dataset.sendTo, said_in });
  if (!turn) return showReceipt(receipt);
  if (part("cards").contains(offered)) offered.remove();
  await refresh();
}
