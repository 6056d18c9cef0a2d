// One turn, module by module, and the correction of one field: edit, rerun, save.
import { asText, button, byId, call, el, percent } from "./dom.js";
import { editorFor } from "./editors.js";

const TITLES = { nlu: "NLU", dst: "DST", dpl: "DPL", nlg: "NLG", lookup: "Database", actions: "Action",
  "fixed-acts": "Fixed act", "rule-policy": "Rule policy", templates: "Templates", linker: "Linker",
  tracker: "Tracker", answers: "Kind of answer", "other-answers": "Kind of answer" };
// Rules whose card is left out on a turn in which they write nothing.
const OCCASIONAL = ["action", "answer", "fixed_act"];
const EDITABLE = ["acts", "state", "words"];
// Rules whose corrections a patch passes on to the linker.
const TAUGHT = ["linker", "tracker"];

const titleOf = (step) => TITLES[step.name] ?? step.name;
const quiet = (text) => el("span", { class: "hint" }, text);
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

function outputOf(step, { outputs, turn }) {
  const output = outputs[step.field];
  if (output == null) return quiet(step.is_rule ? "nothing" : "no output");
  if (step.codec === "acts") return chips(output.map(actChip));
  if (step.codec === "state") {
    return chips([
      ...Object.entries(output[step.field]).map(([slot, value]) => chip(slot, asText(value))),
      ...(output.requests ?? []).map((slot) => chip("asks for", slot)),
    ]);
  }
  if (step.field === "matches") {
    return [`${output} matching ${output === 1 ? "row" : "rows"}`, turn.entity && pairs(turn.entity)];
  }
  return output.constructor === Object ? pairs(output) : el("code", {}, asText(output));
}

function card(id, title, field, facts, body, mark = "") {
  return el("article", { id, class: mark, "aria-label": title },
    el("div", { class: "bar" }, el("h3", {}, title, " ", quiet(field)), facts), ...body);
}

export function showPipeline(model, conversation, number, record) {
  let editing = null; // The step being corrected, with its form.
  let rerun = null; // The turn as the correction leaves it.

  function edit(step) {
    const editor = editorFor(step, record.outputs[step.field], model);
    const problem = el("p", { class: "problem", role: "alert" });
    const saved = el("p", { class: "saved", role: "status" });
    // The later modules may be out of sight below the form.
    const outcome = el("p", { role: "status" });
    let accepted = null;
    const send = (route, fields) => call(`inspector/${route}`, { conversation, turn: number, fields });
    const report = (error) => { problem.textContent = error.message; };

    async function preview(event) {
      event.preventDefault();
      problem.textContent = saved.textContent = "";
      try {
        const fields = editor.read();
        [rerun, accepted] = [await send("preview", fields), fields];
        outcome.replaceChildren(quiet("The reply becomes: "), rerun.turn.text);
        save.disabled = false;
        draw();
        save.focus();
      } catch (error) {
        report(error);
      }
    }

    async function keep() {
      save.disabled = true;
      close.focus();
      try {
        saved.textContent = `Saved to ${(await send("corrections", accepted)).file}.`;
      } catch (error) {
        save.disabled = false;
        report(error);
      }
    }

    function leave() {
      editing = rerun = null;
      draw();
      byId(`module-${step.name}`).querySelector("button").focus();
    }

    // Only what the operator has seen rerun can be saved.
    const stale = () => { save.disabled = true; };
    const save = button("Save correction", keep, { disabled: "" });
    const close = button("Close", leave);
    const form = el("form",
      { class: "editor", submit: preview, keydown: (event) => event.key === "Escape" && leave() },
      el("div", { input: stale, click: (event) => event.target.type === "button" && stale() },
        editor.controls),
      el("div", { class: "buttons" }, el("button", { class: "primary" }, "Rerun"), save, close),
      step.is_rule && !TAUGHT.includes(step.name) &&
        quiet("This rule does not learn: a saved correction teaches only a decoder in its place."),
      outcome, problem, saved);
    [editing, rerun] = [{ step, form }, null];
    draw();
    form.querySelector("input, textarea, button").focus();
  }

  function moduleCard(step, index) {
    const from = rerun ? model.steps.indexOf(editing.step) : Infinity;
    const shown = index >= from ? rerun : record;
    if (step.field === "text") return replyCard(step);
    if (OCCASIONAL.includes(step.field) && !shown.outputs[step.field]) return "";
    const mark = index === from ? "corrected" : index > from ? "rerun" : "";
    const probability = shown.probabilities[step.field];
    const isOpen = editing?.step === step;
    const facts = el("div", { class: "facts" },
      mark && el("span", { class: "mark" }, mark),
      probability !== undefined && mark !== "corrected" && percent(probability),
      quiet(milliseconds(shown.seconds[step.name])),
      (!step.is_rule || EDITABLE.includes(step.codec)) && !OCCASIONAL.includes(step.field) &&
        !isOpen && step.field in record.outputs &&
        button("Correct", () => edit(step), { "aria-label": `Correct ${titleOf(step)}` }));
    const body = [outputOf(step, shown), isOpen && editing.form];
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

  function draw() {
    const said = el("p", { class: "said" }, quiet(`Turn ${number + 1}`), " ", el("q", {}, record.user));
    byId("modules").replaceChildren(said, ...model.steps.map(moduleCard));
  }

  draw();
}
