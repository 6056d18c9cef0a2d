// The mossfw chat widget. It never parses markup: every text is set as a text node.
(() => {
  "use strict";

  const { style, greeting } = GIVEN_BY_THE_SERVER;
  const script = document.currentScript;
  const server = new URL(".", script.src);
  const options = {
    title: "Chat with us",
    greeting,
    placeholder: "Type a message…",
    send: "Send",
    close: "Close the chat",
    restart: "Start a new chat",
    retry: "Try again",
    view: "View",
    you: "You",
    bot: "Assistant",
    sending: "Sending…",
    failed: "We couldn’t get an answer. Check your connection.",
    busy: "That was a lot of messages. Please wait a minute.",
    moved: "This chat has gone on in another tab.",
    expired: "Your session has ended. Please reload the page.",
    ...script.dataset,
  };
  const STORED_AS = `mossfw:${server}`;
  const KEPT_ENTRIES = 100;
  const RETRY_AFTER_MS = [500, 1500];
  const TIMEOUT_MS = 30000;
  const ICONS = {
    chat: "M21 11.5a8.5 8.5 0 0 1-12.4 7.6L3 21l1.9-5.6A8.5 8.5 0 1 1 21 11.5z",
    close: "M6 6l12 12M18 6L6 18",
    restart: "M4 12a8 8 0 1 0 2.6-5.9L4 8.5M4 3.5v5h5",
    send: "M12 19V5M6 11l6-6 6 6",
  };
  const phone = matchMedia("(max-width: 480px), (max-height: 480px)");
  const touch = matchMedia("(pointer: coarse)");

  // What a reload keeps

  /** Whom the page's token names. The server checks that; here it only keeps chats apart. */
  function speaker() {
    try {
      const claims = script.dataset.userToken.split(".")[1];
      return JSON.parse(atob(claims.replaceAll("-", "+").replaceAll("_", "/"))).sub;
    } catch {
      return undefined;
    }
  }

  /** A guest's chat goes on after signing in. A user's is not shown to the next person. */
  function isOwn({ user }) {
    return user === undefined || user === speaker();
  }

  function newChat() {
    // crypto.randomUUID is missing on http pages.
    const random = crypto.getRandomValues(new Uint8Array(16));
    const id = Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
    return { id, answered: 0, entries: [], buttons: [], unanswered: [], open: false };
  }

  function restore() {
    try {
      const stored = { ...newChat(), ...JSON.parse(sessionStorage.getItem(STORED_AS)) };
      if (isOwn(stored)) return stored;
      sessionStorage.removeItem(STORED_AS);
      return newChat();
    } catch {
      return newChat();
    }
  }

  function save() {
    try {
      sessionStorage.setItem(STORED_AS, JSON.stringify(chat));
    } catch {
      // Where storage is blocked, the chat lasts as long as the page.
    }
  }

  let chat = restore();
  let sending = false;

  // The elements

  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (typeof value === "function") made.addEventListener(name, value);
      else made.setAttribute(name, value);
    }
    made.append(...children.filter(Boolean));
    return made;
  }

  function iconButton(icon, label, attributes) {
    const [svg, path] = ["svg", "path"].map((tag) =>
      document.createElementNS("http://www.w3.org/2000/svg", tag),
    );
    svg.setAttribute("viewBox", "0 0 24 24");
    svg.setAttribute("aria-hidden", "true");
    path.setAttribute("d", ICONS[icon]);
    svg.append(path);
    return element("button", { "aria-label": label, title: label, ...attributes }, svg);
  }

  function cardOf({ name, price, details, picture, link }) {
    const image = { alt: "", referrerpolicy: "no-referrer", loading: "lazy", src: picture };
    const anchor = { href: link, target: "_blank", rel: "noopener noreferrer" };
    const facts = details.map(([label, value]) =>
      element("div", {}, element("dt", {}, label), element("dd", {}, value)),
    );
    return element(
      "li",
      { class: "card", dir: "auto" },
      picture && element("img", { ...image, error: (event) => event.target.remove() }),
      element(
        "div",
        { class: "about" },
        name && element("h3", {}, name),
        price && element("p", { class: "price" }, price),
        element("dl", {}, ...facts),
        link && element("a", { ...anchor, "aria-label": `${options.view} ${name}` }, options.view),
      ),
    );
  }

  function entryOf({ from, text, cards = [] }) {
    const speaker = from === "user" ? options.you : options.bot;
    const kind = cards.length > 1 ? "cards several" : "cards";
    return element(
      "div",
      { class: `entry ${from}` },
      element("span", { class: "unseen" }, `${speaker}: `),
      element("p", { class: "bubble", dir: "auto" }, text),
      cards.length && element("ul", { class: kind }, ...cards.map(cardOf)),
    );
  }

  const log = element("div", { class: "log", role: "log", "aria-live": "polite" });
  const waiting = element("div", { class: "waiting" });
  const status = element("div", { class: "status", role: "status" });
  const failure = element("div", { class: "failure", role: "alert" });
  const buttons = element("div", { class: "buttons" });
  const scroller = element(
    "div",
    { class: "scroller", role: "region", "aria-label": options.title, tabindex: 0 },
    log,
    waiting,
    status,
    failure,
  );
  const input = element("input", {
    "aria-label": options.placeholder,
    placeholder: options.placeholder,
    maxlength: 2000,
    autocomplete: "off",
    enterkeyhint: "send",
    dir: "auto",
  });
  const submit = iconButton("send", options.send, { class: "send" });
  const panel = element(
    "dialog",
    { "aria-labelledby": "title", cancel: close },
    element(
      "header",
      {},
      element("h2", { id: "title", dir: "auto" }, options.title),
      iconButton("restart", options.restart, { click: restart }),
      iconButton("close", options.close, { click: close }),
    ),
    scroller,
    buttons,
    element("form", { submit: sendTyped }, input, submit),
  );
  const launcher = iconButton("chat", options.title, {
    class: "launcher",
    "aria-haspopup": "dialog",
    click: () => (chat.open ? close() : open()),
  });
  // A popover lies in the top layer, out of reach of the page's transforms and z-indexes.
  const frame = element("div", { class: "frame", popover: "manual" }, launcher, panel);
  const host = Object.assign(document.createElement("mossfw-chat"), { open, close });

  // Showing the chat

  function showAll() {
    const first = options.greeting ? [{ from: "bot", text: options.greeting }] : [];
    log.replaceChildren(...[...first, ...chat.entries].map(entryOf));
    showProgress();
    showPanel();
  }

  /** What follows the log: a message on its way, why it failed, or the likely answers. */
  function showProgress(reason) {
    const message = chat.unanswered.at(-1);
    const loses = [failure, buttons].some((part) => part.contains(host.shadowRoot.activeElement));
    if (loses) takeFocus();
    waiting.replaceChildren(...(message ? [entryOf({ from: "user", text: message.label })] : []));
    status.replaceChildren(...(sending ? [element("span", {}, options.sending)] : []));
    submit.setAttribute("aria-disabled", sending);
    failure.replaceChildren();
    if (reason) {
      const [label, click] = reason === "moved" ? ["restart", restart] : ["retry", deliver];
      const remedy = element("button", { click }, options[label]);
      failure.append(element("p", {}, options[reason]), remedy);
    }
    buttons.replaceChildren(
      ...(message ? [] : chat.buttons).map((button) =>
        element("button", { dir: "auto", click: () => send(button) }, button.label),
      ),
    );
    scroller.scrollTop = scroller.scrollHeight;
  }

  /** On a phone the panel fills the screen, so it is modal. Elsewhere the page stays usable. */
  function showPanel() {
    panel.close();
    if (chat.open && phone.matches) {
      panel.showModal();
      takeFocus(); // Or the first button has it, and a typed space would start a new chat.
    } else panel.open = chat.open; // Unlike show(), this takes no focus from the page.
    launcher.setAttribute("aria-expanded", chat.open);
    scroller.scrollTop = scroller.scrollHeight;
  }

  /** On a touch screen, focus in the input would raise the keyboard over the reply. */
  function takeFocus() {
    (touch.matches ? scroller : input).focus({ preventScroll: true });
  }

  function open() {
    chat.open = true;
    save();
    showPanel();
    takeFocus();
  }

  function close() {
    chat.open = false;
    save();
    showPanel();
    launcher.focus();
  }

  function restart() {
    chat = { ...newChat(), open: true };
    sending = false;
    save();
    showAll();
    takeFocus();
  }

  // Talking to the server

  function sendTyped(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (sending || !text) return;
    input.value = "";
    send({ label: text, text: text.toWellFormed?.() ?? text });
  }

  function send(message) {
    if (sending) return;
    if (!isOwn(chat)) restart();
    chat.user = speaker();
    chat.unanswered.push(message);
    save();
    deliver();
  }

  /** The server's reply, or the status of its refusal: 0 if there was no answer at all. */
  async function post({ id, answered }, text) {
    const token = script.dataset.userToken;
    try {
      const response = await fetch(new URL(`widget/conversations/${id}/messages`, server), {
        method: "POST",
        // The key is the message's place in the chat. So a retry runs nothing twice, and a yes
        // from a copy of the tab that has fallen behind cannot confirm what it never showed.
        headers: {
          "Content-Type": "application/json",
          "Idempotency-Key": `turn-${answered}`,
          ...(token && { "Mossfw-User-Token": token }),
        },
        body: JSON.stringify({ text }),
        credentials: "omit",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      return response.ok ? { reply: await response.json() } : { refusal: response.status };
    } catch {
      return { refusal: 0 };
    }
  }

  async function deliver() {
    const own = chat;
    const message = own.unanswered.at(-1);
    sending = true;
    showProgress();
    let { reply, refusal } = await post(own, message.text);
    for (const delay of RETRY_AFTER_MS) {
      if (reply || (refusal > 0 && refusal < 500)) break;
      await new Promise((resolve) => setTimeout(resolve, delay));
      if (chat === own) ({ reply, refusal } = await post(own, message.text));
    }
    if (chat !== own) return;
    sending = false;
    if (reply) return receive(message, reply);
    if (refusal === 422 && chat.unanswered.length > 1) {
      // An earlier message that seemed to fail did arrive, and its reply must be read first.
      const later = chat.unanswered.pop();
      input.value ||= later.label;
      save();
      return deliver();
    }
    if (!refusal) {
      console.warn(`mossfw: ${server} is away, or lacks --allow-origin ${location.origin}`);
    }
    showProgress({ 401: "expired", 422: "moved", 429: "busy" }[refusal] ?? "failed");
  }

  function receive(message, { text, cards, buttons, handoff }) {
    const added = [
      { from: "user", text: message.label },
      { from: "bot", text, cards },
    ];
    const entries = [...chat.entries, ...added].slice(-KEPT_ENTRIES);
    Object.assign(chat, { entries, buttons, unanswered: [], answered: chat.answered + 1 });
    save();
    log.append(...added.map(entryOf));
    showProgress();
    // A long reply is read from its start.
    scroller.scrollTop = Math.min(scroller.scrollTop, log.lastChild.offsetTop - 8);
    if (handoff) {
      const transcript = entries.map((entry) => ({ from: entry.from, text: entry.text }));
      const detail = { conversation: chat.id, transcript };
      host.dispatchEvent(new CustomEvent("mossfw:handoff", { bubbles: true, detail }));
    }
  }

  // Joining the page

  function resume() {
    sending = false;
    showAll();
    if (chat.unanswered.length) deliver();
  }

  function start() {
    if (document.querySelector("mossfw-chat")) return;
    // Unlike a <style> element, this needs nothing from the page's Content-Security-Policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(style);
    host.attachShadow({ mode: "open" }).adoptedStyleSheets = [sheet];
    host.shadowRoot.append(frame);
    if (CSS.supports("color", options.color)) frame.style.setProperty("--accent", options.color);
    if (["light", "dark"].includes(options.theme)) frame.style.colorScheme = options.theme;
    frame.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && chat.open && !event.isComposing) close();
    });
    // A page's shortcuts cannot see that the key was typed in an input.
    for (const type of ["keydown", "keypress", "keyup"]) {
      frame.addEventListener(type, (event) => event.stopPropagation());
    }
    phone.addEventListener("change", showPanel);
    visualViewport.addEventListener("resize", () => {
      const { height, offsetTop, scale } = visualViewport;
      frame.style.setProperty("--visible-height", `${height * scale}px`);
      frame.style.setProperty("--visible-top", `${scale === 1 ? offsetTop : 0}px`);
    });
    // The back button may bring this page back as it was, after the chat went on in another.
    addEventListener("pageshow", (event) => {
      if (!event.persisted) return;
      chat = restore();
      resume();
    });
    document.body.append(host);
    frame.showPopover();
    resume();
  }

  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
