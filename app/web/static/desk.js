"use strict";

// The forms work without this. With it, a slow model shows, and a refusal leaves what was typed in place.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.then) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  const claim = () => document.getElementById("claim");
  const outcome = form.querySelector(".outcome");
  form.ariaBusy = "true";
  outcome.textContent = claim().dataset.working;
  const { status, piece } = await fetchPiece(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  form.ariaBusy = "false";
  if (status !== 200) return outcome.replaceChildren(piece);

  for (const box of claim().querySelectorAll("textarea")) {
    const successor = piece.getElementById(box.id);
    if (successor && box.form.dataset.then !== form.dataset.then) successor.value = box.value;
  }
  claim().replaceWith(piece);
  document.querySelector(form.dataset.then)?.focus();
});
