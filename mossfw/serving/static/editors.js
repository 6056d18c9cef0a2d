// An editor is the controls for one field, and `read`, which gives the corrected fields.
import { asText, button, el, quiet } from "./dom.js";

export function editorFor(step, output, model) {
  const editors = { state: stateEditor, acts: actsEditor, words: textEditor, label: labelEditor };
  return (editors[step.codec] ?? jsonEditor)(step, output, model.slots);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${text} is not valid JSON.`);
  }
}

const valueOf = (text) => (/^[[{]/.test(text) ? parsed(text) : text);

const hint = (text) => quiet(text, "p");
const CONDITIONS = 'For several values write ["a", "b"]; also {"not": ["a"]} and {"max": 4}.';
const EXAMPLES = { time: "7:30 pm", date: "3 May", count: "4" };
let lists = 0;

function select(label, options, value) {
  const box = el("select", { "aria-label": label },
    options.map(([name, text]) => el("option", { value: name }, text)));
  return Object.assign(box, { value });
}

// The module's choices, and what the bot wrote even if it is none of them.
function choicesOf(step, current) {
  const meanings = { ...step.options, ...(current && { [current]: step.options[current] }) };
  return Object.entries(meanings).map(([name, meaning]) => [name, meaning ? `${name}: ${meaning}` : name]);
}

// A box that offers a slot's values. It also takes a typed one, which the server checks.
function valueBox(label, value, slot) {
  const list = el("datalist", { id: `values-${lists++}` });
  const box = el("input", { "aria-label": label, autocomplete: "off", autocapitalize: "off",
    list: list.id, value: asText(value ?? "") });
  function offer(chosen) {
    const values = chosen ? [...chosen.values, "dontcare"] : [];
    list.replaceChildren(...values.map((text) => el("option", { value: text })));
    box.placeholder = EXAMPLES[chosen?.kind] ? `e.g. ${EXAMPLES[chosen.kind]}` : "";
  }
  offer(slot);
  return { box, list, offer };
}

function stateEditor({ field }, output, slots) {
  const state = output[field] ?? {};
  const values = slots
    .filter((slot) => slot.searchable || slot.name in state)
    .map((slot) => [slot.name, valueBox(slot.name, state[slot.name], slot)]);
  const asked = slots.map(({ name }) => {
    const box = el("input", { type: "checkbox", "aria-label": `asks for ${name}` });
    box.checked = (output.requests ?? []).includes(name);
    return [name, box];
  });
  return {
    controls: [
      el("div", { class: "slots" }, values.map(([name, { box, list }]) => el("label", {}, name, box, list))),
      hint(`Empty means not set, and dontcare that any will do. ${CONDITIONS}`),
      el("fieldset", {}, el("legend", {}, "The user asks for"),
        asked.map(([name, box]) => el("label", {}, box, name))),
    ],
    read: () => ({
      [field]: Object.fromEntries(values
        .filter(([, { box }]) => box.value.trim())
        .map(([name, { box }]) => [name, valueOf(box.value.trim())])),
      requests: asked.filter(([, box]) => box.checked).map(([name]) => name),
    }),
  };
}

function actsEditor(step, output, slots) {
  const rows = el("div", { class: "acts" });
  const add = button("Add a line", () => addRow({}).querySelector("select").focus());
  const readers = new WeakMap();
  const slotCalled = (name) => slots.find((slot) => slot.name === name);

  function addRow(item) {
    const names = new Set(["", ...slots.map(({ name }) => name), item.slot ?? ""]);
    const intent = select("intent", [["", "choose…"], ...choicesOf(step, item.intent)], item.intent ?? "");
    const slot = select("slot", [...names].map((name) => [name, name || "none"]), item.slot ?? "");
    const { box, list, offer } = valueBox("value", item.value, slotCalled(item.slot));
    slot.addEventListener("change", () => offer(slotCalled(slot.value)));
    const remove = () => {
      row.remove();
      add.focus();
    };
    const row = el("div", {}, el("label", {}, "intent", intent), el("label", {}, "slot", slot),
      el("label", {}, "value", box, list), button("×", remove, { "aria-label": "Remove this line" }));
    readers.set(row, () => readItem(item, intent.value, slot.value, box.value.trim()));
    return rows.appendChild(row);
  }

  (output ?? []).forEach(addRow);
  return {
    controls: [rows, add, hint(CONDITIONS)],
    read: () => ({ [step.field]: [...rows.children].map((row) => readers.get(row)()) }),
  };
}

function readItem(item, intent, slot, value) {
  if (!intent) throw new Error("Each line needs an intent, such as inform or request.");
  // An untouched item keeps what the form does not show, such as which of two namesakes is meant.
  if (slot === (item.slot ?? "") && value === asText(item.value ?? "")) return { ...item, intent };
  return { intent, ...(slot && { slot }), ...(value && { value: valueOf(value) }) };
}

function labelEditor(step, output) {
  const box = select(step.field, choicesOf(step, output), output ?? "");
  return { controls: [box], read: () => ({ [step.field]: box.value }) };
}

function textEditor({ field }, output, slots) {
  const box = el("textarea", { "aria-label": field, rows: 2 }, output ?? "");
  const holders = slots.map(({ name }) => `[${name}]`).join(" ");
  const help = field === "response" && hint(`Write a value as its placeholder: ${holders}`);
  return { controls: [box, help], read: () => ({ [field]: box.value.trim() }) };
}

function jsonEditor({ field }, output) {
  const box = el("textarea", { "aria-label": field, rows: 4 }, JSON.stringify(output, null, 1));
  return { controls: [box, hint("As JSON.")], read: () => ({ [field]: parsed(box.value) }) };
}
