// An error is shown beside its field, in plain words, until that field is changed.
import { h } from "./dom.js";

const notes = new WeakMap();
const MISSING = { checkbox: "Tick this to go on.", "select-one": "Choose one." };

// `field` is a control, or the fieldset of several.
export function showError(field, text) {
  clearError(field);
  const note = h("small.error", { role: "alert" }, text);
  (field.closest("label.check") ?? field.querySelector("legend") ?? field).after(note);
  notes.set(field, note);
  field.setAttribute("aria-invalid", true);
  field.addEventListener("input", () => clearError(field), { once: true });
  return true;
}

function clearError(field) {
  notes.get(field)?.remove();
  field.removeAttribute("aria-invalid");
}

export const clearErrors = (form) => form.querySelectorAll("[aria-invalid]").forEach(clearError);

// In place of the browser's bubble, which tells of one field only, and goes away.
export function showInvalid(event) {
  const field = event.target;
  const { valueMissing, patternMismatch, badInput } = field.validity;
  event.preventDefault();
  if (badInput) showError(field, "Fill in every part of this.");
  else if (valueMissing) showError(field, MISSING[field.type] ?? "Fill this in.");
  else showError(field, (patternMismatch && field.title) || field.validationMessage);
  field.form.querySelector(":is(input, select, textarea):invalid").focus();
}
