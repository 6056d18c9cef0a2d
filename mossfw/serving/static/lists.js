// The lists of what to fix, a page at a time: trouble, ignored words, conversations, corrections.
import { button, byId, call, counted, el, percent, quiet, undo, when } from "./dom.js";
import { labelsOf } from "./pipeline.js";

const TROUBLES = { not_understood: "Not understood", ignored: "Words ignored",
  handoff: "Handed to a person", rephrased: "The user had to say it again", unsure: "Unsure" };
const FILING_PAUSE_MS = 500;

const words = (text) => el("span", { class: "words" }, text);
const repeats = (count) => el("span", { class: "repeats" }, counted(count, "time"));

// `isOwn` says whether a conversation is the operator's, and `open` shows an item's turn.
export function startLists(isOwn, open) {
  const entry = (item, top, below) => button(
    [el("span", { class: "bar" }, top), quiet(below.flat())], () => open(item), { class: "entry" });

  const lists = [{
    title: "Trouble", route: "trouble", key: "turns",
    about: "Messages that went badly, the worst first. Open one to correct it.",
    empty: "No turn is in trouble.",
    draw: (item) => entry(item, [words(item.user), item.repeats > 1 && repeats(item.repeats)], [
      TROUBLES[item.trouble],
      item.trouble === "ignored" ? `: ${item.turn.ignored.join(", ")}` : "",
      item.trouble === "unsure" ? [": ", percent(item.turn.confidence)] : "",
      " · ", when(item.time)]),
  }, {
    title: "Ignored words", route: "ignored-words", key: "words",
    about: "What users asked for that the bot could not match, the most frequent first.",
    empty: "No word has been ignored.",
    draw: (item) => entry(item, [words(item.word), repeats(item.repeats)], [words(`“${item.user}”`)]),
  }, {
    title: "Chats", route: "conversations", key: "conversations",
    about: "Every stored conversation with its last message, the latest first.",
    empty: "No conversation is stored yet.",
    draw: (item) => entry(item, [words(item.user), isOwn(item.conversation) && el("b", { class: "repeats" }, "yours")],
      [when(item.time), ` · ${counted(item.turns, "turn")}`, el("br"), item.conversation]),
  }, {
    title: "Corrections", route: "corrections", key: "corrections",
    about: "The bot learns these when you patch it with mossfw train --from.",
    empty: "No correction is saved yet.",
    draw: (item) => el("div", { class: "entry" },
      el("div", { class: "bar" }, words(item.turn.user),
        button("Undo", () => takeBack(item), { "aria-label": `Undo the correction of ${item.turn.user}` })),
      labelsOf(item.turn)),
  }];

  let list = lists[0];
  let starts = [0]; // Where each page up to the present one starts.
  let next = null;
  let loads = 0;
  let drawn = "";

  function note(text, kind = "hint") {
    Object.assign(byId("note"), { textContent: text, className: kind });
  }

  function takeBack(item) {
    undo(item).then(() => byId("panel").focus(), (error) => note(error.message, "problem"));
  }

  async function load() {
    const asked = ++loads;
    try {
      const page = await call(`inspector/${list.route}?start=${starts.at(-1)}`);
      if (asked === loads) draw(page);
      if (page.complete === false) setTimeout(() => asked === loads && load(), FILING_PAUSE_MS);
    } catch (error) {
      if (asked === loads) note(error.message, "problem");
    }
  }

  function draw(page) {
    const items = page[list.key];
    if (!items.length && starts.length > 1) return turnTo(starts.slice(0, -1));
    note(page.complete === false ? "Still reading the stored turns…" : items.length ? list.about : list.empty);
    // Drawing the same items again would take the focus from one of them.
    if (drawn !== (drawn = JSON.stringify([list.route, items]))) {
      byId("items").replaceChildren(...items.map((item) => el("li", {}, list.draw(item))));
    }
    ({ next } = page);
    byId("pages").hidden = next === null && starts.length === 1;
    byId("previous").disabled = starts.length === 1;
    byId("next").disabled = next === null;
    byId("page").textContent = `Page ${starts.length}`;
  }

  function turnTo(pages) {
    starts = pages;
    byId("previous").disabled = byId("next").disabled = true;
    byId("panel").scrollTop = 0;
    load();
  }

  function choose(index) {
    list = lists[index];
    tabs.forEach((tab, at) => {
      tab.setAttribute("aria-selected", at === index);
      tab.tabIndex = at === index ? 0 : -1;
    });
    byId("panel").setAttribute("aria-label", list.title);
    byId("items").replaceChildren();
    drawn = "";
    note("Loading…");
    turnTo([0]);
  }

  function move(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const index = (lists.indexOf(list) + step + lists.length) % lists.length;
    choose(index);
    tabs[index].focus();
  }

  function turnPage(pages) {
    byId("panel").focus();
    turnTo(pages);
  }

  const tabs = lists.map(({ title }, index) =>
    button(title, () => choose(index), { role: "tab", "aria-controls": "panel", keydown: move }));
  byId("tabs").append(...tabs);
  byId("previous").addEventListener("click", () => turnPage(starts.slice(0, -1)));
  byId("next").addEventListener("click", () => turnPage([...starts, next]));
  byId("refresh").addEventListener("click", load);
  for (const change of ["stored", "corrected", "undone"]) document.addEventListener(change, load);
  choose(0);
}
