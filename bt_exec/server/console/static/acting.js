// How an action is confirmed and sent, and how its outcome is told.
import { fill, h } from "./dom.js";
import { button } from "./parts.js";

const NOTICE_MS = 5000;

export function notice(text) {
  const element = h("p", text);
  fill(document.getElementById("notices"), element);
  setTimeout(() => element.remove(), NOTICE_MS);
}

// A form that sends once at a time. A refusal is shown in it, and what was typed stays.
export function actionForm({ content, buttons, send, done }) {
  const problem = h("p.problem", { role: "alert" });
  let isSending = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    form.setAttribute("aria-busy", true);
    fill(problem);
    try {
      await send();
      if (done) notice(done);
      form.closest("dialog")?.close();
    } catch (error) {
      fill(problem, error.message);
    } finally {
      isSending = false;
      form.removeAttribute("aria-busy");
      window.dispatchEvent(new Event("acted"));
    }
  }
  const form = h("form", { onsubmit }, content, problem, h("div.buttons", buttons));
  return form;
}

// Lists move as work arrives, so the dialog says again what is acted on. Enter alone confirms nothing.
export function confirming({ title, content, verb, kind = "primary", send, done }) {
  const back = button("plain", "Go back", () => dialog.close());
  const buttons = [back, h(`button.${kind}`, verb)];
  const form = actionForm({ content: [h("h2", title), content], buttons, send, done });
  const dialog = h("dialog", { "aria-label": verb, onclose: () => dialog.remove() }, form);
  (form.querySelector("input, select, textarea") ?? back).autofocus = true;
  document.body.append(dialog);
  dialog.showModal();
}
