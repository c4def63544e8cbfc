// A switch that has tripped: its card, what a re-arm would do, and what came of one.
import { data, post } from "./api.js";
import { card, footer, needsAnOperator } from "./cards.js";
import { h } from "./dom.js";
import { foreseeing, notForeseen } from "./foresight.js";
import { button, fields, runLink, time } from "./parts.js";
import { follow } from "./receipts.js";

const WATCH_MS = 60_000;
const NO_RUN_HAS = "No run has come to it since, so no monitor was asked to let one through.";
const watches = new Map();

const TRIPS = {
  simplex: {
    state: "is on its fallback",
    effect: "Control goes back to the advanced side. If a monitor objects, it switches again.",
    back: "It is on its fallback again.",
  },
  property: {
    state: "counts as broken",
    effect: "The property will be judged on its history again.",
    back: "It has failed again.",
  },
  tool: {
    state: "is set aside",
    effect: "Its held calls go out again. If one of them kills the process, mend the tool or cancel that run first.",
    back: "It is set aside again.",
  },
};

// It may trip again only when a run next meets its monitor, so it is watched for a while.
async function tellOf({ name, run, run_key, kind }, position) {
  const said = `You re-armed “${name}”${run ? ` for ${run_key ?? run}` : ""}.`;
  const until = performance.now() + WATCH_MS;
  watches.get(said)?.abort();
  watches.set(said, new AbortController());
  const { signal } = watches.get(said);

  let shown = null;
  async function look() {
    // If the server does not answer, the next refresh looks again.
    const found = position === undefined ? null : await data("rearmed", { switch: name, run, after: position }).catch(() => null);
    if (signal.aborted) return;
    const outcome = outcomeOf(found, kind);
    // A receipt that has been cleared comes back only with news.
    if (shown === null || (found && outcome.label !== shown)) follow(said, undefined, outcome);
    if (found || shown === null) shown = outcome.label;
    const hasTripped = found?.objection && !found.is_unasked;
    if (position !== undefined && !hasTripped && performance.now() < until) window.addEventListener("refreshed", look, { once: true, signal });
  }
  await look();
}

function outcomeOf(found, kind) {
  if (!found) return { tone: "running", label: "Recorded", lines: ["See Safeguards for whether it has held."] };
  const { objection, is_unasked } = found;
  if (is_unasked && objection) return { tone: "failed", label: "Will trip again", lines: [NO_RUN_HAS, objection] };
  if (is_unasked) return { tone: "waiting", label: "Not yet tested", lines: [NO_RUN_HAS, "The next one may trip it again."] };
  if (objection) return { tone: "failed", label: "Tripped again", lines: [TRIPS[kind].back, objection] };
  return { tone: "succeeded", label: "Re-armed", lines: ["It did not trip again at once."], is_as_meant: true };
}

function foretold({ objection, is_unasked }, effect) {
  const warning = is_unasked ? "As things stand, the next run will trip it again. " : "As things stand, it will switch straight back. ";
  if (objection) return h("p.caution", h("strong", warning), objection);
  return [h("p", effect), is_unasked && h("p.caution", h("strong", "Whether it will hold is not known. "), "No monitor objects to the world as it is, but no run is ready to meet them.")];
}

export function switchCard(tripped, me) {
  const { name, run, since, roles, kind } = tripped;
  const reach = () => (run ? runLink(run, tripped.run_key) : "the whole unit");
  const { state, effect } = TRIPS[kind];
  const terms = (forecast) => ({
    title: ["Re-arm ", h("q", name), " for ", reach(), "?"],
    content: [fields([["it tripped because", tripped.reason]]), foretold(forecast, effect), forecast.problem && notForeseen(forecast.problem)],
    verb: forecast.objection ? "Re-arm all the same" : "Re-arm",
  });
  const rearm = () => foreseeing({
    look: () => data("rearm-forecast", { switch: name, run }),
    terms,
    gist: ({ objection }) => Boolean(objection),
    send: ({ position }) => post("switches/rearm", { switch: name, run, since }).then(() => tellOf(tripped, position)),
  });
  const otherwise = {
    released: "It hands control back as soon as the run's calls have settled.",
    never: "It is declared never to hand control back.",
    dwell: "It hands control back by itself, once its condition has held long enough.",
    rearm: roles.length ? `Only someone in the role ${roles.join(" or ")} can re-arm it.` : needsAnOperator(me, "re-arm it"),
  };
  return card(
    "failed",
    [h("q", name), ` ${state} for `, reach()],
    ["Since ", time(since)],
    h("div.body", fields([["because", tripped.reason]])),
    footer(tripped.may_rearm, otherwise[tripped.is_released ? "released" : tripped.back], button("primary", "Re-arm…", rearm)),
  );
}
