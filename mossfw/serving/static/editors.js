// An editor is the controls for one field, and `read`, which gives the corrected fields.
import { asText, button, el } from "./dom.js";

export function editorFor(step, output, model) {
  const editors = { state: stateEditor, acts: actsEditor, words: textEditor, label: textEditor };
  return (editors[step.codec] ?? jsonEditor)(step.field, output, model.slots);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${text} is not valid JSON.`);
  }
}

const valueOf = (text) => (/^[[{]/.test(text) ? parsed(text) : text);

const hint = (text) => el("p", { class: "hint" }, text);

function input(label, value) {
  const attributes = { "aria-label": label, autocomplete: "off", autocapitalize: "off" };
  return el("input", { ...attributes, value: asText(value ?? "") });
}

function stateEditor(field, output, slots) {
  const state = output[field] ?? {};
  const values = slots
    .filter((slot) => slot.searchable || slot.name in state)
    .map(({ name }) => [name, input(name, state[name])]);
  const asked = slots.map(({ name }) => {
    const box = el("input", { type: "checkbox", "aria-label": `asks for ${name}` });
    box.checked = (output.requests ?? []).includes(name);
    return [name, box];
  });
  return {
    controls: [
      el("div", { class: "slots" }, values.map((pair) => el("label", {}, pair))),
      hint('Leave a slot empty to unset it. Also: dontcare, ["a", "b"], {"not": ["a"]}, {"max": 4}'),
      el("fieldset", {}, el("legend", {}, "The user asks for"),
        asked.map(([name, box]) => el("label", {}, box, name))),
    ],
    read: () => ({
      [field]: Object.fromEntries(values
        .filter(([, box]) => box.value.trim())
        .map(([name, box]) => [name, valueOf(box.value.trim())])),
      requests: asked.filter(([, box]) => box.checked).map(([name]) => name),
    }),
  };
}

function actsEditor(field, output, slots) {
  const rows = el("div", { class: "acts" });
  const add = button("Add an act", () => addRow({}).firstChild.focus());

  const items = new WeakMap();

  function addRow(item) {
    const names = new Set(["", ...slots.map(({ name }) => name), item.slot ?? ""]);
    const slot = el("select", { "aria-label": "slot" },
      [...names].map((name) => el("option", { value: name }, name || "no slot")));
    slot.value = item.slot ?? "";
    const [intent, value] = ["intent", "value"].map((name) =>
      Object.assign(input(name, item[name]), { placeholder: name }));
    const remove = () => {
      row.remove();
      add.focus();
    };
    const row = el("div", {}, intent, slot, value,
      button("×", remove, { "aria-label": "Remove this act" }));
    items.set(row, item);
    return rows.appendChild(row);
  }

  function readRow(row) {
    const [intent, slot, value] = [...row.children].map((control) => control.value.trim());
    if (!intent) throw new Error("Each act needs an intent, such as inform or request.");
    // An untouched item keeps what the form does not show, such as which of two namesakes is meant.
    const item = items.get(row);
    if (slot === (item.slot ?? "") && value === asText(item.value ?? "")) return { ...item, intent };
    return { intent, ...(slot && { slot }), ...(value && { value: valueOf(value) }) };
  }

  (output ?? []).forEach(addRow);
  return { controls: [rows, add], read: () => ({ [field]: [...rows.children].map(readRow) }) };
}

function textEditor(field, output) {
  const box = el("textarea", { "aria-label": field, rows: 2 }, output ?? "");
  const help = field === "response" && hint("Write a column as a placeholder, such as [name].");
  return { controls: [box, help], read: () => ({ [field]: box.value.trim() }) };
}

function jsonEditor(field, output) {
  const box = el("textarea", { "aria-label": field, rows: 4 }, JSON.stringify(output, null, 1));
  return { controls: [box, hint("As JSON.")], read: () => ({ [field]: parsed(box.value) }) };
}
