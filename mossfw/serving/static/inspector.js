// The chat: the operator's own, which outlasts reloads and outages, or another person's to read.
import { announce, button, byId, call, counted, el, quiet, when } from "./dom.js";
import { startLists } from "./lists.js";
import { showPipeline } from "./pipeline.js";

// The tab keeps the operator's conversation id, and the messages that have no answer yet.
const own = JSON.parse(sessionStorage.chat ?? "null") ?? { name: "", begun: false, outbox: [] };
let conversation = own.name;
let records = [];
let model = null;
let selected = { number: 0, showCorrection() {} };
let queue = Promise.resolve();
let failed = null; // The work that "Try again" repeats.

// crypto.randomUUID is missing on plain HTTP from another machine.
const random = () => [...crypto.getRandomValues(new Uint32Array(4))]
  .map((part) => part.toString(16).padStart(8, "0")).join("");
const trace = (name) => call(`inspector/conversations/${encodeURIComponent(name)}`);
const isPassing = (error) => !error.status || error.status >= 500 || [401, 408, 429].includes(error.status);

// One thing at a time, so that quickly typed messages reach the bot in order. Whatever the work
// is, the messages that are waiting go next.
function enqueue(work = () => {}) {
  queue = queue.then(async () => {
    report(null, "");
    await work();
    while (conversation === own.name && own.outbox.length) await resume();
  }).catch((error) => report(isPassing(error) || own.outbox.length ? work : null, error.message));
}

function report(work, message) {
  failed = work;
  byId("problem").textContent = message;
  showOutbox();
}

function remember(changes) {
  sessionStorage.chat = JSON.stringify(Object.assign(own, changes));
  showOutbox();
}

function showOutbox() {
  const waiting = conversation === own.name ? own.outbox : [];
  byId("outbox").replaceChildren(...waiting.map(({ text }) => el("li", {},
    el("span", { class: "user" }, text), quiet(failed ? "No answer yet" : "Sending…"))));
  byId("retry").hidden = !failed;
  if (waiting.length) byId("transcript").scrollTop = byId("transcript").scrollHeight;
}

// Asked for again and again, because the server may have been restarted on another bundle.
async function showModel() {
  model = await call("inspector/model");
  byId("model").textContent = model.name;
  byId("source").textContent = `${model.kind} ${model.digest}, ${model.path}`;
}

function show(name, turns) {
  [conversation, records] = [name, turns];
  const isOwn = name === own.name;
  // The operator must not speak, or book, in a user's name.
  for (const control of byId("compose").elements) control.disabled = !isOwn;
  byId("message").placeholder = isOwn ? "Type a message" : "Read only";
  byId("chat-title").textContent = isOwn ? "Your chat" : "Someone else's chat";
  byId("back").hidden = isOwn;
  byId("about").replaceChildren(...(turns.length
    ? [name, el("br"), `${counted(turns.length, "turn")} since `, when(turns[0].time)]
    : [isOwn && own.begun ? name : "Say something to the bot."]));
  byId("turns").replaceChildren(...turns.map(({ user, turn }, number) =>
    el("li", {}, button([
      el("span", { class: "user" }, user),
      el("span", { class: "bot" }, turn.text),
    ], () => select(number)))));
  byId("modules").replaceChildren(quiet("Each step towards a reply appears here after a message.", "p"));
  selected = { number: 0, showCorrection() {} };
  showOutbox();
}

function select(number) {
  const turns = [...byId("turns").querySelectorAll("button")];
  turns.forEach((turn, index) => turn.setAttribute("aria-current", index === number));
  turns[number].scrollIntoView({ block: "nearest" });
  selected = { number, showCorrection: showPipeline(model, conversation, number, records[number]) };
}

// Shows a conversation at the turn that `wanted` names, or else at its last.
async function open(name, wanted) {
  const [{ turns }] = await Promise.all([trace(name), showModel()]);
  const found = turns.findIndex((r) => r.conversation === name && r.number === wanted);
  show(name, turns);
  select(found < 0 ? turns.length - 1 : found);
}

function begin() {
  remember({ name: `inspector-${random()}`, begun: false, outbox: [] });
  show(own.name, []);
  byId("message").focus();
}

// Sends the first message that is waiting, and shows the operator's own conversation.
async function resume() {
  if (conversation !== own.name) show(own.name, []);
  const waiting = own.outbox[0];
  if (waiting) await send(waiting);
  try {
    await (own.begun ? open(own.name) : showModel());
  } catch (error) {
    // Only the server's word that it is gone ends a conversation. An outage does not.
    if (error.status !== 404) throw error;
    remember({ begun: false });
    show(own.name, []);
    byId("problem").textContent = "Your conversation has expired or was erased.";
  }
}

async function send({ text, key }) {
  try {
    // With the same key, a message whose answer was lost is not taken twice.
    const headers = { "Idempotency-Key": key };
    const turn = await call(`v1/conversations/${own.name}/messages`, { text }, { headers });
    byId("announcer").textContent = turn.text;
  } catch (error) {
    if (!isPassing(error)) {
      remember({ outbox: own.outbox.slice(1) });
      byId("message").value ||= text;
    }
    throw error;
  }
  // The message stays in view until its turn is drawn.
  sessionStorage.chat = JSON.stringify(Object.assign(own, { begun: true, outbox: own.outbox.slice(1) }));
  announce("stored");
}

async function showCorrections() {
  if (!records.length) return;
  const { turns } = await trace(conversation);
  selected.showCorrection(turns[selected.number].correction);
  records.forEach((record, number) => { record.correction = turns[number].correction; });
}

byId("compose").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = byId("message").value;
  byId("message").value = "";
  // Typing an unanswered message again is a retry.
  const isNew = text.trim() && !(failed && own.outbox.at(-1)?.text === text);
  if (isNew) remember({ outbox: [...own.outbox, { text, key: random() }] });
  if (own.outbox.length) enqueue();
});
byId("new").addEventListener("click", () => {
  byId("message").disabled = true; // Until the old conversation's messages are through.
  enqueue(begin);
});
byId("back").addEventListener("click", () => enqueue(() => resume().finally(() => byId("message").focus())));
byId("retry").addEventListener("click", () => {
  enqueue(failed);
  announce("stored");
  byId("message").focus();
});
for (const change of ["corrected", "undone"]) {
  document.addEventListener(change, () => enqueue(showCorrections));
}

own.name ? show(own.name, []) : begin();
enqueue(resume);
startLists((name) => name === own.name, ({ conversation: name, number }) => enqueue(async () => {
  await open(name, number);
  byId("pipeline-title").focus();
}));
