// The cards of a store that came from a backup: one for the restore, and one for each call it holds.
import { confirming } from "./acting.js";
import { path, post } from "./api.js";
import { callColumn, card, footer, mayOperate, needsAnOperator, recordAsDone } from "./cards.js";
import { h } from "./dom.js";
import { badge, button, fields, runLink, statement, time } from "./parts.js";

export function restoreCard(taken, me) {
  const release = () =>
    confirming({
      title: "Release every run?",
      content: [
        h("p", "Every held call goes out, and new runs are held no more. ",
          h("strong", "What was done or cancelled after the backup, and is not recorded here, may be done again.")),
        statement("I have checked the held runs against what happened after the backup."),
      ],
      verb: "Release every run",
      kind: "danger",
      send: () => post("restored/release"),
      done: "The runs are released.",
    });
  return card(
    "suspended",
    "This store was restored from a backup",
    ["Taken ", time(taken)],
    h("p.body", "It has forgotten all that happened after that, so no ordinary call with an effect goes out, " +
      "even for a new run. Send the signals since then again, and check the roles and each held call before you " +
      "release the rest. For many runs, stop the server and let ", h("code", "bt-exec restore"), " lead you through them."),
    footer(mayOperate(me), needsAnOperator(me, "release the runs"), button("plain", "Release every run…", release)),
  );
}

function finding({ checked, is_safe_to_resend }) {
  if (checked) return "It was not made under this key. Check that its work was not cancelled, or done another way, after the backup.";
  const lookUp = "It may have been made, or its run cancelled, after the backup. Look it up in the receiver's own records.";
  return [lookUp, " ", is_safe_to_resend
    ? "If it was made under this key, sending it again does no harm."
    : h("strong", "If it was made, sending it again does it twice.")];
}

export function heldCard(held, me) {
  const { call, run } = held;
  const name = () => h("bdi", held.run_key ?? run);
  const control = (action, verb, kind, ...effect) => () =>
    confirming({
      title: [verb, " ", name(), "?"],
      content: [h("div.exact", fields(call.fields)), effect.map((words) => h("p", words))],
      verb: `${verb} the run`,
      kind,
      send: () => post(path`runs/${run}/${action}`),
      done: "Done, and recorded in your name.",
    });
  const resume = control("resume", "Resume", "primary", finding(held), "This call and the run's later ones are held no more.");
  const cancel = control("cancel", "Cancel", "danger", "It stops for good. Its undos are held until you resume it.");
  const advice = h("div.stack", h("h4", "What to do"), h("p", finding(held)), fields([["idempotency key", held.key]]));
  return card(
    "suspended",
    [h("code", call.tool), " is held for ", runLink(run, held.run_key), " ",
      held.checked ? badge("succeeded", "Not made") : badge("waiting", "Unchecked")],
    held.is_cancelled && "Its run is cancelled",
    h("div.columns", callColumn("Exactly what would be sent", call), advice),
    footer(mayOperate(me), needsAnOperator(me, "settle it, or resume or cancel its run"),
      !held.is_cancelled && button("plain", "Cancel the run…", cancel),
      button("plain", "It happened…", () => recordAsDone(held)),
      button("plain", "Resume the run…", resume)),
  );
}
