// An operator's controls of a run. Each first shows what it would do, and then what came of it.
import { data, path, post } from "./api.js";
import { mayOperate, needsAnOperator } from "./cards.js";
import { h } from "./dom.js";
import { callsForeseen, hasEnded, reasonOf } from "./effects.js";
import { foreseeing, gistOfAControl, notForeseen, refused } from "./foresight.js";
import { STATUSES, button, statement } from "./parts.js";
import { precedentList } from "./precedents.js";

const NOT_REHEARSED = "Its tree has plain behaviours, which cannot be tried out beforehand. This is how it stands now.";
const now = (run) => `Its status is now ${STATUSES[run.status].toLowerCase()}. ${reasonOf(run)}`;
const toneOf = (run) => ({ succeeded: "well", failed: "badly", in_doubt: "badly", parked: "badly" })[run.status] ?? "open";

function afterARetry({ run, came }, forecast) {
  if (forecast.is_of_undos && hasEnded(run) && came.gist !== "not_cleaned_up") {
    return ["well", "The undo has worked this time.", run.status === "failed" && "The run stays failed. Another retry would take it forward."];
  }
  if (run.status === "failed") return ["badly", "Your retry has failed too.", reasonOf(run)];
  if (run.status === "succeeded") return ["well", "Your retry has succeeded.", came.text];
  return [toneOf(run), hasEnded(run) ? "Your retry is over." : "Your retry is under way.", now(run)];
}

function afterACancel({ run, came, calls }) {
  const named = (...codes) => calls.filter(({ code }) => codes.includes(code)).map(({ call }) => call).join(", ");
  if (!hasEnded(run)) {
    const unsettled = named("in_flight", "in_doubt");
    return ["open", "It is being cancelled, and has not ended yet.", unsettled ? `It waits to learn whether ${unsettled} happened.` : "Its undos or clean-ups have yet to finish."];
  }
  if (came.gist === "not_cleaned_up") return ["badly", "It has stopped, but a person must clean up.", reasonOf(run)];
  if (named("stands")) return ["badly", "It is cancelled, but not all of it could be taken back.", `What stands: ${named("stands")}.`];
  return ["well", "It is cancelled, and nothing stands.", came.text];
}

function afterASuspension({ run, is_held, calls }) {
  if (!is_held) return [toneOf(run), "It is no longer suspended.", now(run)];
  const flying = calls.filter(({ code }) => code === "in_flight").map(({ call }) => call);
  return ["open", "It is suspended, and sends nothing more.", flying.length > 0 && `But ${flying.join(", ")} is on its way, and may land.`];
}

function afterAResumption({ run, is_held, came }) {
  const isStillHeld = run.status === "suspended" && !is_held;
  if (isStillHeld) return ["badly", "You resumed it, but it is still held.", came.why || "A reflex holds it. See Safeguards."];
  return [toneOf(run), "You resumed it.", now(run)];
}

const CONTROLS = {
  suspend: {
    verb: "Suspend",
    isAStop: true,
    applies: ({ run, is_held, came }) => !hasEnded(run) && !is_held && !came.is_cancelling,
    effect: "It sends nothing until someone resumes it.",
    after: afterASuspension,
  },
  resume: {
    verb: "Resume",
    applies: ({ run, is_held }) => !hasEnded(run) && is_held,
    effect: "It goes on where it was.",
    after: afterAResumption,
  },
  retry: {
    verb: "Retry",
    applies: ({ run }) => run.status === "failed",
    effect: "A retry goes on from the step that failed, and repeats no call that stands.",
    after: afterARetry,
  },
  migrate: {
    verb: "Migrate",
    applies: ({ run }) => run.status === "parked",
    effect: "The migrations that the new code declares are applied. If it then fits, it goes on.",
    after: ({ run }) => [toneOf(run), run.status === "parked" ? "It still does not fit." : "It is migrated.", now(run)],
  },
  cancel: {
    verb: "Cancel",
    kind: "danger",
    isAStop: true,
    // A parked run cannot finish its ending, so a cancel still has something to do.
    applies: ({ run, is_ending }) => !hasEnded(run) && (!is_ending || run.status === "parked"),
    effect: "It stops for good.",
    after: afterACancel,
  },
};

function foretold(forecast, effect) {
  if (forecast.problem) return [h("p", effect), notForeseen(forecast.problem)];
  const { refusal, precedents, is_rehearsed, is_of_undos, calls, notes } = forecast;
  if (refusal) return [refused(refusal), precedentList(precedents)];
  return [
    h("p", is_of_undos ? "Only the undo that failed is tried again." : effect),
    !is_rehearsed && h("p.faint", NOT_REHEARSED),
    callsForeseen(calls) || h("p.faint", "No call of it stands, and none is on its way."),
    notes.map((note) => h("p.caution", note)),
    precedentList(precedents),
  ];
}

// `acted` is given a function that words the outcome, from the run's page as it is by then.
export function controls(about, me, acted) {
  const { run } = about;
  const name = () => h("bdi", run.key ?? run.id);

  function ask(action) {
    const { verb, kind, effect, after, isAStop } = CONTROLS[action];
    // A hand-over that no rehearsal has shown comes to light when the unit refuses.
    let known = {};
    const look = async () => ({ ...(await data(path`runs/${run.id}/forecast`, { action })), ...known });
    function noting(refusal) {
      if (refusal.reason !== "handed_over") throw refusal;
      known = { needs_a_statement: true };
      throw new Error("Nothing was retried, because its fallback has handed the job on.");
    }
    async function send(forecast) {
      await post(path`runs/${run.id}/${action}`, forecast.needs_a_statement ? { not_acted: true } : undefined).catch(noting);
      acted((page) => after(page, forecast));
    }
    function terms(forecast) {
      const usual = { title: [verb, " ", name(), "?"], content: foretold(forecast, effect), verb: `${verb} the run`, kind, isRefused: Boolean(forecast.refusal) };
      if (!forecast.needs_a_statement) return usual;
      const consent = [
        h("p", "Its fallback passed the job on, and that cannot be undone. ",
          h("strong", "If they have done it, or go on to, a retry does it twice.")),
        statement("I have asked them. They have not acted, and will not."),
      ];
      return { ...usual, title: [name(), " was handed to a person"], consent, verb: "Retry all the same", kind: "danger" };
    }
    foreseeing({ look, terms, gist: gistOfAControl, send, isAStop });
  }

  const control = ([action, { verb }]) => button("plain", `${verb}…`, () => ask(action));
  const offered = Object.entries(CONTROLS).filter(([, each]) => each.applies(about));
  if (mayOperate(me)) return h("div.buttons", offered.map(control));
  return offered.length > 0 && h("small", needsAnOperator(me, `${offered.map(([action]) => action).join(" or ")} it`));
}
