// What came of a run and of each of its calls, or would come of an action.
import { h } from "./dom.js";
import { badge, statusBadge } from "./parts.js";

export const hasEnded = (run) => ["succeeded", "failed", "cancelled"].includes(run.status);

const GISTS = {
  not_cleaned_up: ["failed", "Needs a clean-up"],
  handed_over: ["waiting", "Handed over"],
  unsettled: ["running", "Not yet known"],
  undone: ["cancelled", "Nothing stands"],
  nothing: ["cancelled", "No action taken"],
};

// Only a run that has succeeded, and has done something, is green.
function gistOf(run, { gist }) {
  if (gist !== "acted") return GISTS[gist];
  return run.status === "succeeded" ? ["succeeded", "Carried out"] : ["waiting", "Effects stand"];
}

export const gistBadge = (run, came) => (hasEnded(run) || came.gist === "not_cleaned_up") && badge(...gistOf(run, came));

export function runStatus(run, came) {
  if (came.is_cancelling && ["running", "waiting"].includes(run.status)) return badge("waiting", "Cancelling");
  return run.status === "succeeded" && came.gist !== "acted" ? badge("cancelled", "Succeeded") : statusBadge(run.status);
}

export const dismissal = ({ dismissal }) =>
  dismissal && [`Dismissed by ${dismissal.by}`, dismissal.reason ? [": ", h("q", h("bdi", dismissal.reason))] : "."];

// A waiting run's reason goes on from its status, as in "for finance to approve pay".
export function reasonOf({ status, reason }) {
  const words = status === "waiting" && reason.startsWith("for ") ? `Waiting ${reason}` : reason;
  return words && (/[.?!]$/.test(words) ? words : `${words}.`);
}

const CALLS = {
  stands: ["succeeded", "Stands"],
  undone: ["cancelled", "Undone"],
  refused: ["failed", "Refused"],
  in_flight: ["running", "On its way"],
  in_doubt: ["in_doubt", "In doubt"],
  approved: ["waiting", "Approved, not sent"],
  held: ["suspended", "Held"],
};
const FORESEEN = {
  ...CALLS,
  sent: ["running", "Will be sent"],
  sent_again: ["running", "Made again"],
  asks: ["waiting", "Needs approval"],
  held: ["suspended", "Will be held"],
  refused: ["failed", "Will be refused"],
  withdrawn: ["cancelled", "Withdrawn"],
  undone: ["cancelled", "Will be undone"],
  may_be_undone: ["waiting", "May be undone"],
  unsettled: ["in_doubt", "May stand"],
};

function lines(calls, labels) {
  const line = ({ code, call, note }) => h("li", badge(...labels[code]), h("div", h("code", call), note && h("p.faint", note)));
  return calls.length > 0 && h("ul.calls", calls.map(line));
}

export const callsMade = (calls) => lines(calls, CALLS);
export const callsForeseen = (calls) => lines(calls, FORESEEN);

// What came of an action. It stays on the page, and up to date, until its reader closes it.
export function upshot({ tone, title, text }, close) {
  const cross = h("button", { type: "button", "aria-label": "Close", title: "Close", onclick: close }, "×");
  return h(`div.upshot.${tone}`, h("p", h("strong", title), " ", text), cross);
}
