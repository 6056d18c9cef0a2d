// Strings become text nodes here and nowhere are they parsed, so markup in them stays text.
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export const byId = (id) => document.getElementById(id);

export const button = (label, click, attributes = {}) =>
  el("button", { type: "button", click, ...attributes }, label);

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function percent(share) {
  const level = share < 0.5 ? "low" : share < 0.85 ? "middling" : "high";
  return el("span", { class: `share ${level}` }, `${Math.floor(100 * share)}%`);
}

export async function call(path, body) {
  // The base leaves out a password typed into the address, which fetch would refuse.
  const url = new URL(path, location.origin + location.pathname);
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const response = await fetch(url, body && { ...post, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, and try again.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw new Error(answer.error?.message ?? `The server answered ${response.status}.`);
}
