// The chat, and the list of turns to label next.
import { button, byId, call, el, percent } from "./dom.js";
import { showPipeline } from "./pipeline.js";

const hint = (tag, text) => el(tag, { class: "hint" }, text);
const model = call("inspector/model");
let conversation = "";
let records = [];
let isOwn = true;
let queue = Promise.resolve();

// One thing at a time, so that quickly typed messages reach the bot in order.
function enqueue(work) {
  queue = queue.then(() => {
    byId("problem").textContent = "";
    return work();
  }).catch((error) => { byId("problem").textContent = error.message; });
}

function enter(name, own) {
  [conversation, isOwn] = [name, own];
  // The operator must not speak, or book, in a user's name.
  for (const control of byId("compose").elements) control.disabled = !own;
  byId("message").placeholder = own ? "Type a message" : "Another person's conversation: read only";
}

function begin() {
  // crypto.randomUUID is missing on plain HTTP from another machine.
  const random = [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16));
  sessionStorage.conversation = `inspector-${random.join("")}`;
  delete sessionStorage.begun;
  enter(sessionStorage.conversation, true);
  byId("turns").replaceChildren(hint("li", "Say something to the bot."));
  byId("modules").replaceChildren(hint("p", "Each module's output appears here after a message."));
  byId("message").focus();
}

async function open(name, find = (turns) => turns.length - 1) {
  ({ turns: records } = await call(`inspector/conversations/${encodeURIComponent(name)}`));
  enter(name, name === sessionStorage.conversation);
  byId("turns").replaceChildren(...records.map(({ user, turn }, number) =>
    el("li", {}, button([
      el("span", { class: "user" }, user),
      el("span", { class: "bot" }, turn.text),
    ], () => enqueue(() => select(number))))));
  await select(find(records));
}

async function select(number) {
  const turns = [...byId("turns").querySelectorAll("button")];
  turns.forEach((turn, index) => turn.setAttribute("aria-current", index === number));
  turns[number].scrollIntoView({ block: "nearest" });
  showPipeline(await model, conversation, number, records[number]);
}

async function send(text) {
  if (!isOwn) return;
  try {
    const turn = await call(`v1/conversations/${conversation}/messages`, { text });
    byId("announcer").textContent = turn.text;
  } catch (error) {
    byId("message").value ||= text;
    throw error;
  }
  sessionStorage.begun = "yes";
  await open(conversation);
  await listDoubts();
}

async function listDoubts() {
  const { turns } = await call("inspector/least-confident");
  const review = (doubt) => () => enqueue(async () => {
    await open(doubt.conversation, (all) =>
      all.findIndex((r) => r.conversation === doubt.conversation && r.number === doubt.number));
    byId("pipeline-title").focus();
  });
  const items = turns.map((doubt) => el("li", {},
    button([percent(doubt.turn.confidence), el("span", {}, doubt.user)], review(doubt))));
  byId("doubts").replaceChildren(...(items.length ? items : [hint("li", "No turns are stored yet.")]));
}

byId("compose").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = byId("message").value;
  byId("message").value = "";
  if (text.trim()) enqueue(() => send(text));
});
byId("new").addEventListener("click", () => enqueue(begin));
byId("refresh").addEventListener("click", () => enqueue(listDoubts));

// A reload goes on with the same conversation, unless that has expired.
enqueue(() => (sessionStorage.begun ? open(sessionStorage.conversation).catch(begin) : begin()));
enqueue(async () => {
  byId("model").textContent = (await model).name;
  await listDoubts();
});
