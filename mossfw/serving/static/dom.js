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

export const quiet = (text, tag = "span") => el(tag, { class: "hint" }, text);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function when(seconds) {
  const moment = new Date(1000 * seconds);
  return el("time", { datetime: moment.toISOString() },
    moment.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));
}

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function percent(share) {
  const level = share < 0.5 ? "low" : share < 0.85 ? "middling" : "high";
  return el("span", { class: `share ${level}` }, `${Math.floor(100 * share)}%`);
}

const PATIENCE_MS = 60_000;

// An error has the answer's `status`, or none if no answer came.
export async function call(path, body, options = {}) {
  // The base leaves out a password typed into the address, which fetch would refuse.
  const url = new URL(path, location.origin + location.pathname);
  const post = body && { method: "POST", body: JSON.stringify(body) };
  let response, answer;
  try {
    response = await fetch(url, { ...post, ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    // A proxy's error need not be JSON, but an answer that breaks off is no answer.
    answer = response.status === 204 || await response.json().catch((error) => {
      if (response.ok) throw error;
    });
  } catch {
    throw new Error("The server cannot be reached. Check that it is running, and try again.");
  }
  if (response.ok) return answer;
  const message = answer?.error?.message ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

// Tells the page's other parts that a turn was stored, or a correction saved or undone.
export const announce = (what) => document.dispatchEvent(new Event(what));

export async function undo({ handle }) {
  await call(`inspector/corrections/${handle}`, null, { method: "DELETE" });
  announce("undone");
}
