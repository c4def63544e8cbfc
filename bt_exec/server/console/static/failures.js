// The card of a run that has failed or been escalated.
import { confirming } from "./acting.js";
import { path, post } from "./api.js";
import { card, mayOperate, nameOf, needsAnOperator } from "./cards.js";
import { h } from "./dom.js";
import { reasonField } from "./forms.js";
import { address, button, runLink, time } from "./parts.js";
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

export function failureCard({ failure, since, reasons }, me) {
  const { run, gravity } = failure;
  const name = gravity === "response" ? `the response ${run} to “${failure.tree}”` : nameOf(failure);
  const why = () => reasons.map((reason) => h("p.cause", reason));
  function dismiss() {
    const reason = reasonField(`the dismissal of ${run}`, "For the ledger: what was done about it, or why nothing need be.");
    async function send() {
      await post(path`runs/${run}/dismiss`, { reason: reason.text() });
      reason.forget();
      const lines = ["It has left the Inbox. Nothing else has changed."];
      follow(`You dismissed what went wrong with ${name}.`, null, { tone: "cancelled", label: "Dismissed", lines, run, is_as_meant: true });
    }
    confirming({
      title: ["Dismiss what went wrong with ", h("bdi", name), "?"],
      content: [
        why(),
        h("p", "It leaves everyone's Inbox, and comes back if more goes wrong with it. ",
          h("strong", gravity === "failure" ? "Nothing is tried again." : "This mends nothing: see to it first.")),
        reason.element,
      ],
      verb: "Dismiss",
      isForReading: true,
      send,
    });
  }
  const hasFailed = failure.status === "failed";
  const way = hasFailed
    ? "Mend the cause and retry the run. Or see to it by hand, and dismiss this."
    : `See to it by hand, and dismiss this. The run ${failure.ended ? "has ended" : "has not ended"}.`;
  const open = h("a.button", { href: address("run", { name: run }) }, hasFailed && mayOperate(me) ? "Open it to retry" : "Open the run");
  return card(
    "failed",
    failureTitle(failure, runLink(run, failure.run_key)),
    since && ["Since ", time(since)],
    h("div.body.stack", why(), h("p", KINDS[gravity].meaning, " ", way)),
    h("footer", h("div.buttons",
      mayOperate(me) ? button("plain", "Dismiss…", dismiss) : h("p.faint", needsAnOperator(me, "retry or dismiss it")), open)),
  );
}
