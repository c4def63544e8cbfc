// The card of a run that has failed or been escalated.
import { data, path, post } from "./api.js";
import { card, mayOperate, nameOf, needsAnOperator } from "./cards.js";
import { h } from "./dom.js";
import { foreseeing } from "./foresight.js";
import { reasonField } from "./forms.js";
import { address, button, runLink, time } from "./parts.js";
import { has, precedentList } from "./precedents.js";
import { follow } from "./receipts.js";

const KINDS = {
  response: {
    title: ({ tree }) => ["The response to ", h("q", tree), " has failed"],
    meaning: "What this reflex was to do has not all been done, so do not count on its protection.",
  },
  escalation: {
    title: (_, name) => [name, " has left something to clean up"],
    meaning: "The unit could not put this right by itself. What it meant to undo or to stop may still stand.",
  },
  failure: { title: (_, name) => [name, " has failed"], meaning: "" },
};

export const failureTitle = (failure, name) => KINDS[failure.gravity].title(failure, name);

const HANDED_OVER = "Someone may be doing this job already. Ask them before you retry it or see to it by hand, or it may be done twice.";

function advice({ failure, precedents, has_failed_undos, why_no_retry }) {
  const sinceTheRetry = precedents.slice(precedents.findLastIndex(({ kind }) => kind === "retried") + 1);
  const isHandedOver = has(precedents, "handed_over");
  const isPlain = failure.gravity === "failure";
  const byHand = isHandedOver && isPlain ? "Dismiss this once you know that they have it." : "See to it by hand, and dismiss this.";
  if (failure.status !== "failed") return `${byHand} The run ${failure.ended ? "has ended" : "has not ended"}.`;
  if (why_no_retry) return `It cannot be retried: ${why_no_retry.replace(/\.$/, "")}. ${byHand}`;
  if (has_failed_undos) return "Mend the cause and retry the run, which tries only the undo again. Or undo it by hand, and dismiss this.";
  if (has(sinceTheRetry, "rejected")) {
    return `A person said no, and a retry would ask again. Retry only if that no was a mistake. ${isPlain ? "If it stands, dismiss this." : byHand}`;
  }
  return isHandedOver ? byHand : "Mend the cause and retry the run. Or see to it by hand, and dismiss this.";
}

const handOverOf = ({ precedents }) => precedents.findLast(({ kind }) => kind === "handed_over");

const whatWentWrong = (shown) =>
  [shown.reasons.map((reason) => h("p.cause", reason)), precedentList(shown.precedents, handOverOf(shown) && HANDED_OVER)];

// A dismissal covers all that has gone wrong by then, which may be more than the card has shown.
function dismiss(first) {
  const { run, gravity, tree } = first.failure;
  const name = gravity === "response" ? `the response ${run} to “${tree}”` : nameOf(first.failure);
  const reason = reasonField(`the dismissal of ${run}`, "For the ledger: what was done about it, or why nothing need be.");
  const effect = ({ failure }) => h("p", "It leaves everyone's Inbox, and comes back if more goes wrong with it. ",
    h("strong", failure.gravity === "failure" ? "Nothing is tried again." : "This mends nothing: see to it first."));
  const terms = ({ shown = first }) => ({
    title: ["Dismiss what went wrong with ", h("bdi", name), "?"],
    content: shown ? [whatWentWrong(shown), effect(shown)] : h("p.problem", "It has left the Inbox already: someone has retried or dismissed it."),
    verb: "Dismiss",
    isRefused: !shown,
  });
  async function send({ shown = first }) {
    await post(path`runs/${run}/dismiss`, { reason: reason.text() });
    reason.forget();
    const lines = ["It has left the Inbox. Nothing else has changed."];
    follow(`You dismissed what went wrong with ${name}.`, null, { tone: "cancelled", label: "Dismissed", lines, hand_over: handOverOf(shown)?.text, run, is_as_meant: true });
  }
  const look = async () => ({ shown: await data(path`runs/${run}/failure`) });
  foreseeing({ look, terms, gist: ({ shown }) => shown && [shown.since, shown.reasons], send, below: reason.element });
}

export function failureCard(shown, me) {
  const { failure, since, precedents, has_failed_undos, why_no_retry } = shown;
  const { run, gravity } = failure;
  const isDecided = has(precedents, "handed_over") || has(precedents, "rejected");
  const suggestsARetry = failure.status === "failed" && !why_no_retry && (has_failed_undos || !isDecided);
  const open = h("a.button", { href: address("run", { name: run }) }, suggestsARetry && mayOperate(me) ? "Open it to retry" : "Open the run");
  return card(
    "failed",
    failureTitle(failure, runLink(run, failure.run_key)),
    since && ["Since ", time(since)],
    h("div.body.stack", whatWentWrong(shown), h("p", KINDS[gravity].meaning, " ", advice(shown))),
    h("footer", h("div.buttons",
      mayOperate(me) ? button("plain", "Dismiss…", () => dismiss(shown)) : h("p.faint", needsAnOperator(me, "retry or dismiss it")), open)),
  );
}
