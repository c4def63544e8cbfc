// The cards of a store that came from a backup: one for the restore, and one for each call it holds.
import { confirming } from "./acting.js";
import { data, path, post } from "./api.js";
import { callColumn, callOf, card, footer, mayOperate, nameOf, needsAnOperator, recordAsDone } from "./cards.js";
import { fill, h } from "./dom.js";
import { badge, button, counted, fields, runLink, statement, time } from "./parts.js";
import { follow, following } from "./receipts.js";

const heldNow = async () => (await data("inbox", { show: "held" })).parts.find(({ name }) => name === "held");

async function releaseAll() {
  const { count, cards } = await heldNow();
  await post("restored/release");
  for (const held of cards) follow(`You released ${held.call.tool} for ${nameOf(held)}.`, callOf(held));
  const rest = count > cards.length && `Only the first ${cards.length} are followed here. Any other that fails comes to the Inbox.`;
  const lines = [`The hold is over. It had ${counted(count, "call")}.`, rest].filter(Boolean);
  if (rest || !count) follow("You released every run.", null, { tone: "cancelled", label: "Released", lines, is_as_meant: !rest });
}

export function restoreCard(taken, me) {
  function release() {
    const size = h("p", "Counting the held calls…");
    heldNow().then(({ count }) => fill(size, `The restore holds ${counted(count, "call")} now.`), (error) => fill(size, error.message));
    confirming({
      title: "Release every run?",
      content: [
        size,
        h("p", "Every held call goes to the gate, and new runs are held no more. ",
          h("strong", "What was done or cancelled after the backup, and is not recorded here, may be done again.")),
        statement("I have checked the held runs against what happened after the backup."),
      ],
      verb: "Release every run",
      kind: "danger",
      send: releaseAll,
    });
  }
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
  const control = (action, verb, said, kind, ...effect) => () =>
    confirming({
      title: [verb, " ", name(), "?"],
      content: [h("div.exact", fields(call.fields)), effect.map((words) => h("p", words))],
      verb: `${verb} the run`,
      kind,
      send: () => following(post(path`runs/${run}/${action}`), `You ${said} ${nameOf(held)}.`,
        action === "resume" ? callOf(held) : `run/${run}`),
    });
  const resume = control("resume", "Resume", "resumed", "primary", finding(held), "This call and the run's later ones are held no more.");
  const cancel = control("cancel", "Cancel", "cancelled", "danger", "It stops for good. Its undos are held until you resume it.");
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
