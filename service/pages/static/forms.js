// Saves what is entered in a form as a draft on the server. See service/forms.
"use strict";

const PAUSE = 400; // milliseconds between an edit and its save
const HANDOVER = "trustcast-unsaved";
const unsaved = new Set();
let unsavedOnLeaving = [];
let saving = false;
let timer;

async function save(form) {
  const body = new URLSearchParams(new FormData(form));
  const headers = { "Trustcast-Draft": "1" };
  const options = { method: "POST", body, headers, keepalive: true };
  const response = await fetch(form.action, options).catch(() => null);
  const unchanged = String(body) === String(new URLSearchParams(new FormData(form)));
  if (response && response.status < 500 && unchanged) unsaved.delete(form);
}

// One round at a time, so that an older save cannot overtake a newer one.
function saveSoon(pause) {
  if (saving) return;
  saving = true;
  timer = setTimeout(async () => {
    await Promise.all([...unsaved].map(save));
    saving = false;
    if (unsaved.size) saveSoon(Math.min(2 * pause, 10000));
  }, pause);
}

function edited(form) {
  unsaved.add(form);
  saveSoon(PAUSE);
}

function fill(form, fields) {
  for (const control of form.elements) {
    if (["checkbox", "radio"].includes(control.type)) {
      control.checked = fields.getAll(control.name).includes(control.value);
    } else if (fields.has(control.name) && control.name !== "csrf") {
      control.value = fields.get(control.name);
    }
  }
}

addEventListener("input", ({ target }) => target.form?.dataset.draft && edited(target.form));
addEventListener("submit", ({ target }) => unsaved.delete(target) && save(target));
addEventListener("visibilitychange", () => document.hidden && unsaved.forEach(save));

// The next page may be rendered before the last save arrives, so it is handed the last edits.
addEventListener("beforeunload", () => {
  unsavedOnLeaving = [...unsaved];
});
addEventListener("pagehide", () => {
  clearTimeout(timer);
  unsaved.forEach(save);
  const edits = [...new Set([...unsaved, ...unsavedOnLeaving])].map((form) => [
    form.dataset.draft,
    String(new URLSearchParams(new FormData(form))),
  ]);
  if (edits.length) sessionStorage.setItem(HANDOVER, JSON.stringify(edits));
});

// A page from the browser's memory may be out of date, or someone else's.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// Every page takes the handover away. `data-draft` matches only the same person's same form.
const handed = JSON.parse(sessionStorage.getItem(HANDOVER) ?? "[]");
sessionStorage.removeItem(HANDOVER);
for (const [name, fields] of handed) {
  const form = document.querySelector(`form[data-draft="${name}"]`);
  if (form) {
    fill(form, new URLSearchParams(fields));
    edited(form);
  }
}
