// A dialog that says what an action would do. It keeps that true, and sends only what it has shown.
import { STAY, confirming } from "./acting.js";
import { settling } from "./clicks.js";
import { startAtTheTop } from "./dialogs.js";
import { fill, h } from "./dom.js";

const CHANGED = "This has changed since you opened it. Read it again.";

// `look` gives a forecast, or fails. `terms` makes of one a `title`, `content`, `verb`, and perhaps a
// `kind`, a `consent` to tick and `isRefused`. A change in its `gist` must be read before anything is
// sent, but one in a control loop's figures need not, and nothing holds back an action that `isAStop`.
export async function foreseeing({ look, terms, gist, send, below, isAStop = false }) {
  const place = location.hash;
  // An action must be possible even when nothing can be foretold.
  let shown = await look().catch(({ message }) => ({ problem: message }));
  if (location.hash !== place || document.querySelector("dialog[open]")) return;
  const [title, body, consent] = [h("span"), h("div.stack.forecast"), h("div.stack")];
  const news = h("p.caution", { role: "alert", hidden: true }, h("strong", CHANGED));
  const gistOf = (forecast) => JSON.stringify(forecast.problem ? null : gist(forecast));
  let [looks, isSending] = [0, false];

  function show(forecast, isNew) {
    const { verb, kind = "primary", isRefused = false, ...parts } = terms((shown = forecast));
    fill(title, parts.title);
    fill(body, parts.content);
    if (isNew) fill(consent, parts.consent).hidden = !parts.consent;
    Object.assign(sender, { textContent: verb, className: kind, disabled: isRefused });
    dialog.ariaLabel = verb;
  }

  function hasChanged(latest) {
    const isNew = gistOf(latest) !== gistOf(shown);
    if (JSON.stringify(latest) !== JSON.stringify(shown)) show(latest, isNew);
    if (!isNew) return false;
    news.hidden = false;
    if (!isAStop) {
      dialog.scrollTop = 0;
      settling(dialog);
    }
    return true;
  }

  async function refresh() {
    if (isSending) return;
    const turn = ++looks;
    const latest = await look().catch(() => null);
    if (latest && turn === looks) hasChanged(latest);
  }

  async function sendIfAsShown() {
    [looks, isSending] = [looks + 1, true];
    try {
      if (!isAStop && hasChanged(await look().catch((error) => (shown.problem ? shown : Promise.reject(error))))) {
        isSending = false;
        return STAY;
      }
      return await send(shown);
    } catch (error) {
      isSending = false;
      throw error;
    }
  }

  const dialog = confirming({ title, content: [news, body, consent, below], verb: terms(shown).verb, send: sendIfAsShown, isForReading: true });
  const sender = dialog.querySelector("button:not([type=button])");
  show(shown, true);
  startAtTheTop(dialog);
  window.addEventListener("refreshed", refresh);
  dialog.addEventListener("close", () => window.removeEventListener("refreshed", refresh));
}

export const refused = (why) => h("p.problem", `It would be refused: ${why.replace(/\.$/, "")}.`);

export const notForeseen = (problem) => h("p.caution", `What it will do is not known. ${problem}`);

// Of a run's control: what becomes of each tool's calls, whatever their arguments.
export const gistOfAControl = ({ calls, refusal, needs_a_statement, is_of_undos, precedents }) =>
  [calls.map(({ code, call }) => [code, call.split(/[( ]/)[0]]), refusal, needs_a_statement, is_of_undos, precedents];
