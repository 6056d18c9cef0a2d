// One turn, module by module, and the correction of one field: edit, rerun, save.
import { announce, asText, button, byId, call, el, percent, quiet, undo, when } from "./dom.js";
import { editorFor } from "./editors.js";

const TITLES = { nlu: "NLU", dst: "DST", dpl: "DPL", nlg: "NLG", lookup: "Database", actions: "Action",
  "fixed-acts": "Fixed act", "rule-policy": "Rule policy", templates: "Templates", linker: "Linker",
  tracker: "Tracker", answers: "Kind of answer", "other-answers": "Kind of answer" };
// Rules whose card is left out on a turn in which they write nothing.
const OCCASIONAL = ["action", "answer", "fixed_act"];
const MEANINGS = { user_act: "what the user meant", state: "what they want so far",
  matches: "what the table has", system_act: "what the bot chose to do", response: "how it words that",
  fixed_act: "what a rule insists on", text: "what the user read" };

const titleOf = (step) => TITLES[step.name] ?? step.name;
const chip = (name, rest) => el("span", { class: "chip" }, el("b", {}, name), rest && ` ${rest}`);
const chips = (list) => el("div", { class: "chips" }, list.length ? list : quiet("nothing"));
const milliseconds = (seconds) => `${(1000 * (seconds ?? 0)).toFixed(2)} ms`;

function pairs(record) {
  const cells = Object.entries(record).filter(([, value]) => value !== null);
  return el("dl", {}, cells.map(([name, value]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, asText(value)))));
}

function actChip({ intent, slot, value }) {
  return chip(intent, [slot, value].filter((part) => part != null).map(asText).join(" = "));
}

function stateChips(state, requests) {
  return [
    ...Object.entries(state ?? {}).map(([slot, value]) => chip(slot, asText(value))),
    ...(requests ?? []).map((slot) => chip("asks for", slot)),
  ];
}

// Every label of a corrected turn, so that nothing is saved unseen.
export function labelsOf({ user, corrected, requests, ...labels }) {
  const fields = Object.keys(MEANINGS).filter((field) => field in labels);
  return el("div", { class: "labels" }, [...new Set([...fields, ...Object.keys(labels)])].map((field) => {
    const value = labels[field];
    const isAct = field.endsWith("_act") && Array.isArray(value);
    const shown = field === "state" ? chips(stateChips(value, requests))
      : isAct ? chips(value.map(actChip)) : el("code", {}, asText(value));
    return el("div", {}, quiet(MEANINGS[field] ?? field), shown);
  }));
}

function outputOf(step, { outputs, turn }) {
  const output = outputs[step.field];
  if (output == null) return quiet(step.is_rule ? "nothing" : "no output");
  if (step.codec === "acts") return chips(output.map(actChip));
  if (step.codec === "state") return chips(stateChips(output[step.field], output.requests));
  if (step.field === "matches") {
    return [`${output} matching ${output === 1 ? "row" : "rows"}`, turn.entity && pairs(turn.entity)];
  }
  return output.constructor === Object ? pairs(output) : el("code", {}, asText(output));
}

function card(id, title, field, facts, body, mark = "") {
  return el("article", { id, class: mark, "aria-label": title },
    el("div", { class: "bar" }, el("h3", {}, title, " ", quiet(MEANINGS[field] ?? field)), facts), ...body);
}

// Returns a function that takes the turn's saved correction, or null, when that has changed.
export function showPipeline(model, conversation, number, record) {
  let editing = null; // The step being corrected, with its form.
  let rerun = null; // The turn as the form's values leave it, for as long as they stand.
  const kept = el("div", { id: "kept" });

  // The form starts from the saved correction, which the next one replaces.
  function startingValue({ field, codec }) {
    const saved = record.correction?.turn ?? {};
    if (!(field in saved)) return record.outputs[field];
    return codec === "state" ? { ...record.outputs[field], ...saved } : saved[field];
  }

  function edit(step) {
    const editor = editorFor(step, startingValue(step), model);
    const problem = el("p", { class: "problem", role: "alert" });
    const saved = el("p", { class: "saved", role: "status" });
    // The later modules may be out of sight below the form.
    const outcome = el("div", { class: "outcome", role: "status" });
    let fields = null;
    let edits = 0; // An answer that arrives after another edit is about values that are gone.
    const send = (route, seen) => call(`inspector/${route}`, { conversation, turn: number, fields, seen });

    function reset() {
      edits += 1;
      save.disabled = true;
      for (const part of [problem, saved, outcome]) part.replaceChildren();
      if (rerun) {
        rerun = null;
        draw();
      }
    }

    async function preview(event) {
      event.preventDefault();
      reset();
      const asked = edits;
      try {
        fields = editor.read();
        const result = await send("preview");
        if (asked !== edits) return;
        rerun = result;
        const lead = rerun.problem && "response" in fields ? "The bot would still say: " : "The reply becomes: ";
        outcome.append(el("p", {}, quiet(lead), rerun.turn.text));
        problem.textContent = rerun.problem ?? "";
        draw();
        if (rerun.problem) return;
        const verb = record.correction ? "Saving replaces this turn's correction with:" : "Saving teaches:";
        outcome.append(el("p", {}, el("b", {}, verb)), labelsOf(rerun.saves));
        for (const line of rerun.learned) outcome.append(el("p", {}, quiet("A patch will learn: "), `${line}.`));
        if (rerun.advice) outcome.append(el("p", { class: "middling" }, rerun.advice));
        save.disabled = false;
        save.focus();
      } catch (error) {
        if (asked === edits) problem.textContent = error.message;
      }
    }

    async function keep() {
      const asked = edits;
      save.disabled = true;
      problem.textContent = "";
      close.focus();
      try {
        const { file } = await send("corrections", rerun.saves);
        if (asked === edits) saved.textContent = `Saved to ${file}.`;
        announce("corrected");
      } catch (error) {
        save.disabled = asked !== edits;
        problem.textContent = error.message;
      }
    }

    function leave() {
      reset();
      editing = null;
      draw();
      byId(`module-${step.name}`).querySelector("button").focus();
    }

    const save = button("Save correction", keep, { disabled: "" });
    const close = button("Close", leave);
    const form = el("form",
      { class: "editor", "aria-label": `Correction of ${titleOf(step)}`, submit: preview,
        keydown: (event) => event.key === "Escape" && leave() },
      el("div", { input: reset, click: (event) => event.target.type === "button" && reset() },
        editor.controls),
      outcome, problem,
      el("div", { class: "buttons" }, el("button", { class: "primary" }, "Rerun"), save, close),
      saved);
    editing?.reset();
    editing = { step, form, reset };
    draw();
    form.querySelector("input, select, textarea, button").focus();
  }

  function showCorrection(correction) {
    if (record.correction && !correction) editing?.reset();
    record.correction = correction;
    if (!correction) return kept.replaceChildren();
    const problem = el("p", { class: "problem", role: "alert" });
    const takeBack = () => undo(correction).then(
      () => byId("pipeline-title").focus(), (error) => { problem.textContent = error.message; });
    kept.replaceChildren(card("correction", "Saved correction", "learned at the next patch",
      el("div", { class: "facts" }, button("Undo", takeBack)), [labelsOf(correction.turn), problem]));
  }

  function moduleCard(step, index) {
    const from = rerun ? model.steps.indexOf(editing.step) : Infinity;
    const shown = index >= from ? rerun : record;
    if (step.field === "text") return replyCard(step);
    if (OCCASIONAL.includes(step.field) && !shown.outputs[step.field]) return "";
    const mark = index === from ? "corrected" : index > from ? "rerun" : "";
    const probability = shown.probabilities[step.field];
    const isOpen = editing?.step === step;
    // A saved reading may lead to a reply that is not fixed. The server has the last word.
    const isFixed = ["system_act", "response"].includes(step.field) &&
      Boolean(record.outputs.fixed_act && !record.outputs.answer && !record.correction);
    const names = [...new Set(shown.turn.system_act.map(({ intent }) => intent))].join(", ");
    const advice = isFixed && step.field === "response" &&
      quiet(`This wording is fixed. To change it, set ${names} under [replies] in domain.toml.`, "p");
    const facts = el("div", { class: "facts" },
      mark && el("span", { class: "mark" }, mark),
      probability !== undefined && mark !== "corrected" && percent(probability),
      quiet(milliseconds(shown.seconds[step.name])),
      step.learns && !isFixed && !isOpen && step.field in record.outputs &&
        button("Correct", () => edit(step), { "aria-label": `Correct ${titleOf(step)}` }));
    const body = [el("div", {}, outputOf(step, shown)), advice];
    return card(`module-${step.name}`, titleOf(step), step.field, facts, body, mark);
  }

  function replyCard(step) {
    const { turn, outputs, refused, seconds } = rerun ?? record;
    const total = Object.values(seconds).reduce((sum, took) => sum + took, 0);
    const facts = el("div", { class: "facts" },
      rerun ? el("span", { class: "mark" }, "rerun") : [quiet("confidence"), percent(turn.confidence)],
      quiet(`${step.name} ${milliseconds(seconds[step.name])}, ${milliseconds(total)} in all`));
    const isReplaced = "system_act" in outputs &&
      JSON.stringify(turn.system_act) !== JSON.stringify(outputs.system_act);
    const why = refused ? `Grounding replaced the wording: ${refused}.` : isReplaced &&
      `A rule changed the act to: ${turn.system_act.map((item) => actChip(item).textContent).join(", ")}.`;
    const body = [el("p", {}, turn.text), why && el("p", { class: "hint" }, why)];
    return card("reply", "Reply", turn.handoff ? "handoff" : "text", facts, body, rerun ? "rerun" : "");
  }

  // Each step has a place of its own, so that drawing never moves the form and takes its focus.
  const places = model.steps.map(() => el("div", { class: "step" }, el("div")));

  function draw() {
    model.steps.forEach((step, index) => {
      const place = places[index];
      const form = editing?.step === step ? editing.form : null;
      place.firstChild.replaceChildren(moduleCard(step, index));
      if (place.children[1] !== form) {
        place.children[1]?.remove();
        if (form) place.append(form);
      }
    });
  }

  const said = el("p", { class: "said" }, el("q", {}, record.user), " ",
    quiet([`turn ${number + 1}, `, when(record.time)]));
  byId("modules").replaceChildren(said, kept, ...places);
  showCorrection(record.correction);
  draw();
  return showCorrection;
}
