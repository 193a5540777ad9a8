"use strict";

const trial = document.querySelector("[data-session]");
const composer = trial.querySelector("form");
const box = composer.elements.text;
const [trouble, retry, announcer] = ["trouble", "retry", "announcer"].map((id) => document.getElementById(id));
const chat = () => document.getElementById("chat");
const isBusy = () => trial.ariaBusy === "true";

// The message that has no answer yet outlives a reload, with its idempotency key.
const storageKey = `unanswered/${trial.dataset.session}`;
const unanswered = () => JSON.parse(sessionStorage.getItem(storageKey));

function say(content, shown) {
  // randomUUID exists only under HTTPS.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const body = { sessionId: trial.dataset.session, replyTo: chat().dataset.replyTo || null, ...content };
  sessionStorage.setItem(storageKey, JSON.stringify({ key, body, shown }));
  showUnsent(shown);
  send();
}

function showUnsent(text) {
  chat().querySelectorAll(".opening, .unsent").forEach((each) => each.remove());
  chat().append(Object.assign(document.createElement("li"), { className: "bubble caller unsent", textContent: text }));
  scrollToEnd();
}

async function send() {
  const { key, body } = unanswered();
  trial.ariaBusy = "true";
  trouble.replaceChildren();
  retry.hidden = true;
  announcer.textContent = announcer.dataset.waiting;
  scrollToEnd();
  const { status, piece } = await fetchPiece("/ui/try", {
    method: "POST",
    headers: { "Content-Type": "application/json", "Idempotency-Key": key },
    body: JSON.stringify(body),
  });
  if (status === 200) {
    sessionStorage.removeItem(storageKey);
    show(piece);
    announcer.textContent = chat().lastElementChild.textContent;
  } else {
    await fail(status, piece, body);
  }
  trial.ariaBusy = "false";
  scrollToEnd();
}

async function fail(status, problem, body) {
  if ([410, 422].includes(status)) {
    // Sending it again would fail again, so the words go back to be edited.
    sessionStorage.removeItem(storageKey);
    chat().querySelector(".unsent")?.remove();
    box.value ||= body.text ?? "";
  } else if ([502, 504].includes(status)) {
    // A failed turn keeps the message, and the facts that were read from it.
    const now = await fetchPiece(location.href);
    if (now.status === 200) show(now.piece);
  }
  announcer.textContent = "";
  trouble.replaceChildren(problem);
  retry.hidden = !unanswered();
}

function show(piece) {
  for (const part of [...piece.children]) document.getElementById(part.id).replaceWith(part);
}

function scrollToEnd() {
  chat().scrollTop = chat().scrollHeight;
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = box.value.trim();
  if (!text || isBusy()) return;
  box.value = "";
  say({ text }, text);
});

box.addEventListener("keydown", (event) => {
  // Enter also picks an input method's candidate. Safari has ended the composition by then, and says 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  composer.requestSubmit();
});

trial.addEventListener("click", ({ target }) => {
  const { text, event } = target.dataset;
  if (isBusy() || !(text || event || target === retry)) return;
  if (target === retry) send();
  else say(text ? { text } : { event: { type: event } }, target.textContent);
  if (!target.isConnected || target.hidden) box.focus();
});

scrollToEnd();
if (unanswered()) {
  const { shown } = unanswered();
  if (![...chat().querySelectorAll(".caller")].at(-1)?.textContent.endsWith(shown)) showUnsent(shown);
  send();
}
