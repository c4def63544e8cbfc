// What all cards share, and those of calls in doubt, signals that failed, and parked and suspended runs.
// The server judges every action again.
import { confirming } from "./acting.js";
import { data, path, post } from "./api.js";
import { h } from "./dom.js";
import { callsForeseen } from "./effects.js";
import { foreseeing, gistOfAControl, notForeseen, refused } from "./foresight.js";
import { formFor } from "./forms.js";
import { address, button, fields, runLink, time } from "./parts.js";
import { follow, following } from "./receipts.js";

export const mayOperate = (me) => me.rights.includes("operate");

export const needsAnOperator = ({ operators }, action) =>
  operators.length
    ? `Only an operator can ${action}: ask ${operators.join(" or ")}.`
    : `Only an operator can ${action}, and none is named. Whoever runs this service names them in BT_EXEC_OPERATORS.`;

export function card(tone, title, aside, ...content) {
  const head = h("header", h("h3", title), h("span.faint", aside));
  return h(`article.card.${tone}`, head, content);
}

export const footer = (isAllowed, otherwise, ...buttons) =>
  h("footer", isAllowed ? h("div.buttons", buttons) : h("p.faint", otherwise));

export const nameOf = ({ run, run_key }) => run_key ?? run;
export const subject = (about) => [h("code", about.call.tool), " for ", h("bdi", nameOf(about))];
export const callOf = ({ run, key }) => `call/${run}/${key}`;

export function callColumn(title, call, ...more) {
  return h(
    "div.stack",
    h("h4", title),
    call.description && h("p", call.description),
    h("div.exact", fields(call.fields) || h("p.faint", "It has no arguments.")),
    more,
    h("details", h("summary", "As JSON"), h("pre", call.exactly)),
  );
}

function settle(unsettled, body, as) {
  const { run, key, call } = unsettled;
  const said = `You recorded ${call.tool} for ${nameOf(unsettled)} as ${as}.`;
  return following(post(path`runs/${run}/calls/${key}/settle`, body), said, callOf(unsettled));
}

export function recordAsDone(unsettled) {
  const { call, key, edit_form, is_made } = unsettled;
  const result = formFor(is_made ? { type: "null" } : unsettled.schema ?? {}, "Result", { name: `the result of ${key}` });
  const changes = edit_form && formFor(edit_form.schema, "Arguments", { name: `the changes to ${key}`, from: edit_form.start, isAnEdit: true });
  async function send(text) {
    await settle(unsettled, `{"happened":true,"result":${text},"arguments":${changes?.readChanges() ?? null}}`, "done");
    changes?.forget();
  }
  confirming({
    title: [subject(unsettled), " happened"],
    content: [
      h("div.exact", fields(call.fields)),
      h("p", "It will count as done. ", result.element && "Give the result that the receiver has on record."),
      result.element,
      changes && [h("p", "An approver may have changed it after the backup. Give the arguments that the receiver has on record."), changes.element],
    ],
    verb: "Record as done",
    send: () => result.submit({ tool: call.tool }, send),
  });
}

export const doubtTitle = ({ call, is_made }, name) =>
  is_made ? ["With what was ", h("code", call.tool), " made for ", name, "?"] : ["Did ", h("code", call.tool), " happen for ", name, "?"];

function argumentsCard(doubt, me) {
  const names = Object.keys(doubt.edit_form?.schema.properties ?? {}).join(" or ") || "arguments";
  const advice = h("div.stack", h("h4", "What to do"),
    h("p", h("strong", "It was made after the backup, and its result is known."),
      ` But an approver may have changed its ${names} first. Look that up in the receiver's own records.`),
    fields([["idempotency key", doubt.key]]));
  return card("in_doubt", doubtTitle(doubt, runLink(doubt.run, doubt.run_key)), "",
    h("div.columns", callColumn("As it was at the backup", doubt.call), advice),
    footer(mayOperate(me), needsAnOperator(me, "settle it"), button("plain", "Give its arguments…", () => recordAsDone(doubt))));
}

export function doubtCard(doubt, me) {
  if (doubt.is_made) return argumentsCard(doubt, me);
  const { call } = doubt;
  const didNotHappen = () =>
    confirming({
      title: [subject(doubt), " did not happen"],
      content: [
        h("div.exact", fields(call.fields)),
        h("p", "It will count as refused, and the run may try it again. ",
          h("strong", "If it did happen, it could then happen twice.")),
      ],
      verb: "Record as not done",
      kind: "danger",
      send: () => settle(doubt, { happened: false }, "not done"),
    });
  const advice = h(
    "div.stack",
    h("h4", "What to do"),
    h("p", "No answer came that says whether it happened. Look it up in the receiver's own records."),
    fields([["what went wrong", doubt.reason], ["idempotency key", doubt.key]]),
  );
  return card(
    "in_doubt",
    doubtTitle(doubt, runLink(doubt.run, doubt.run_key)),
    doubt.first_sent && ["Sent ", time(doubt.first_sent)],
    h("div.columns", callColumn("Exactly what was sent", call), advice),
    footer(mayOperate(me), needsAnOperator(me, "settle it"),
      button("plain", "It did not happen…", didNotHappen), button("plain", "It happened…", () => recordAsDone(doubt))),
  );
}

// A signal that fails again, or comes to nothing, is answered with 409 though it has been tried.
async function redriven(signal) {
  const said = `You tried ${signal.type} from ${signal.source} again.`;
  try {
    const { runs } = await post(path`kept/${signal.number}/redrive`);
    for (const run of runs) follow(`${said} It started the run ${run}.`, `run/${run}`);
    const lines = ["It is applied, and has started no run."];
    if (!runs.length) follow(said, null, { tone: "succeeded", label: "Applied", lines, is_as_meant: true });
  } catch (refusal) {
    if (refusal.status !== 409) throw refusal;
    const [tone, label, words] = refusal.reason === "failed"
      ? ["failed", "Failed again", "It stays in the Inbox:"]
      : ["cancelled", "Ignored", "It has left the Inbox, and nothing came of it:"];
    follow(said, null, { tone, label, lines: [words, refusal.message] });
  }
}

export function keptCard(signal, me) {
  const details = () => fields([["id", signal.id], ["error", signal.error]]);
  const redrive = () =>
    confirming({
      title: ["Try ", h("code", signal.type), " again?"],
      content: [
        details(),
        h("p", "It goes through its reducers again, and may then start a run. ",
          h("strong", "Unless the cause has been mended, it will fail again and stay here.")),
      ],
      verb: "Try again",
      send: () => redriven(signal),
    });
  return card(
    "failed",
    [h("code", signal.type), " from ", h("bdi", signal.source), " could not be applied"],
    time(signal.time),
    h("div.body", details()),
    footer(mayOperate(me), needsAnOperator(me, "try it again"), button("plain", "Try again…", redrive)),
  );
}

// It opens a dialog that says what the action would do to each call of the run.
function foreseenButton(id, name, { action, verb, said, lead, effect }) {
  const terms = ({ refusal, calls, problem }) => ({
    title: [verb, " ", h("bdi", name), "?"],
    content: [h("p.cause", lead), refusal ? refused(refusal) : [h("p", effect), problem ? notForeseen(problem) : callsForeseen(calls)]],
    verb: `${verb} the run`,
    isRefused: Boolean(refusal),
  });
  const look = () => data(path`runs/${id}/forecast`, { action });
  const send = () => following(post(path`runs/${id}/${action}`), `You ${said} ${name}.`, `run/${id}`);
  return button("plain", `${verb}…`, () => foreseeing({ look, terms, gist: gistOfAControl, send }));
}

export function suspendedCard(held, me) {
  const lead = `${held.by} has suspended it.`;
  const resume = foreseenButton(held.run, nameOf(held), { action: "resume", verb: "Resume", said: "resumed", lead, effect: "It goes on where it was." });
  return card(
    "suspended",
    [runLink(held.run, held.run_key), " is suspended"],
    held.since && ["Since ", time(held.since)],
    h("div.body.stack", h("p", lead, " It sends nothing until an operator resumes it."),
      held.approved.map((call) => h("p.warning", h("code", call), " is approved, and has not been sent.")),
      held.others.map((call) => h("p", h("code", call), " has not been sent."))),
    footer(mayOperate(me), needsAnOperator(me, "resume or cancel it"),
      h("a.button", { href: address("run", { name: held.run }) }, "Open it to cancel"), resume),
  );
}

export function parkedCard(run, me) {
  const effect = "The migrations that the new code declares are applied. If it then fits, it goes on at once.";
  const migrate = foreseenButton(run.id, run.key ?? run.id, { action: "migrate", verb: "Migrate", said: "migrated", lead: run.reason, effect });
  return card(
    "parked",
    [runLink(run.id, run.key), " no longer fits the code"],
    "",
    h("div.body.stack", h("p", run.reason), run.in_doubt.length > 0 && h("p.warning", "It also has a call in doubt. Open it to settle that.")),
    footer(mayOperate(me), needsAnOperator(me, "migrate or cancel it"),
      h("a.button", { href: address("run", { name: run.id }) }, "Open it to cancel"), migrate),
  );
}
