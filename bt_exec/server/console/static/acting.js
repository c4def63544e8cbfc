// How an action is confirmed and sent, and how its outcome is told.
import { closeDialog, openDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { clearErrors, showInvalid } from "./errors.js";
import { button } from "./parts.js";

const NOTICE_MS = 5000;
// What a `send` gives if its dialog is to stay, because it has only led to another.
export const STAY = Symbol("stay");

export function notice(text) {
  const element = h("p", text);
  fill(document.getElementById("notices"), element);
  setTimeout(() => element.remove(), NOTICE_MS);
}

// A form that sends once at a time. A refusal is shown in it, and what was typed stays.
// `done` is only for an action that is over once it is accepted. Any other is followed: see receipts.js.
export function actionForm({ content, buttons, send, done }) {
  const problem = h("p.problem", { role: "alert" });
  let isSending = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    form.setAttribute("aria-busy", true);
    fill(problem);
    clearErrors(form);
    try {
      if ((await send()) === STAY) return;
      if (done) notice(done);
      const dialog = form.closest("dialog");
      if (dialog) closeDialog(dialog);
    } catch (error) {
      fill(problem, error.message);
      if (form.querySelector("[aria-invalid]")) form.querySelector("[aria-invalid]").focus();
      else problem.scrollIntoView({ block: "nearest" });
    } finally {
      isSending = false;
      form.removeAttribute("aria-busy");
      window.dispatchEvent(new Event("acted"));
    }
  }
  const form = h("form", { onsubmit, oninput: () => fill(problem) }, content, problem, h("div.buttons", buttons));
  form.addEventListener("invalid", showInvalid, true);
  return form;
}

// Lists move as work arrives, so the dialog says again what is acted on. Enter alone confirms nothing.
export function confirming({ title, content, verb, kind = "primary", send, done, isForReading = false }) {
  const back = button("plain", "Go back", () => closeDialog(dialog));
  const buttons = [back, h(`button.${kind}`, verb)];
  const form = actionForm({ content: [h("h2", title), content], buttons, send, done });
  const dialog = h("dialog", { "aria-label": verb }, form);
  // An optional field must not raise a phone's keyboard over what is to be read.
  ((!isForReading && form.querySelector("input, select, textarea")) || back).autofocus = true;
  openDialog(dialog);
  return dialog;
}
