// A dialog has an entry of its own in the history, so that Back closes it and stays on the page.
import { settling } from "./clicks.js";
import { refocus } from "./dom.js";

const opened = () => [...document.querySelectorAll("dialog[open]")];
const hasEntry = () => Boolean(history.state?.isDialog);
const addEntry = () => hasEntry() || history.pushState({ isDialog: true }, "");
let leaving = null;

export function openDialog(dialog) {
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    closeDialog(dialog);
  });
  dialog.addEventListener("close", () => {
    dialog.remove();
    settling(opened().at(-1) ?? document.querySelector("main.page"));
    if (opened().length) return;
    if (hasEntry()) dropEntry(dialog);
    refocus();
  });
  // A link takes over the dialog's entry, so that Back from there leads to the page.
  dialog.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.replaceState(null, "", link.href);
    for (const each of opened()) each.close();
    window.dispatchEvent(new Event("hashchange"));
  });
  document.body.append(dialog);
  dialog.showModal();
  startAtTheTop(dialog);
  settling(dialog);
  addEntry();
}

// The browser scrolls to what has the focus, which in a tall dialog is past what is to be read.
export function startAtTheTop(dialog) {
  if (dialog.scrollHeight <= dialog.clientHeight) return;
  const title = dialog.querySelector("h2");
  title.tabIndex = -1;
  title.focus();
  dialog.scrollTop = 0;
}

// It stays until its entry has gone, or a link that is followed meanwhile would be taken back.
export function closeDialog(dialog) {
  if (dialog.open && hasEntry() && opened().length === 1) dropEntry(dialog);
  else dialog.close();
}

function dropEntry(dialog) {
  if (!leaving) history.back();
  leaving = dialog;
}

window.addEventListener("popstate", () => {
  for (const dialog of leaving ? [leaving] : opened()) dialog.close();
  leaving = null;
  if (opened().length) addEntry();
});
if (hasEntry()) history.replaceState(null, "");
