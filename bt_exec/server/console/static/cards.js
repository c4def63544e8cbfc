// One card for each kind of thing that waits for a person. The server judges every action again.
import { actionForm, confirming } from "./acting.js";
import { data, path, post } from "./api.js";
import { fill, h } from "./dom.js";
import { formFor } from "./forms.js";
import { badge, button, fields, runLink, time } from "./parts.js";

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

const subject = ({ call, run, run_key }) => [h("code", call.tool), " for ", h("bdi", run_key ?? run)];

export function callColumn(title, call) {
  return h(
    "div.stack",
    h("h4", title),
    call.description && h("p", call.description),
    h("div.exact", fields(call.fields) || h("p.faint", "It has no arguments.")),
    h("details", h("summary", "As JSON"), h("pre", call.exactly)),
  );
}

function whyColumn(run) {
  const facts = h("ol.facts", h("li.faint", "Loading…"));
  data(path`runs/${run}/background`).then(
    (found) => fill(facts, found.map((fact) => h("li", fact.text, fields(fact.fields)))),
    (error) => fill(facts, h("li.problem", error.message)),
  );
  return h("div.stack", h("h4", "Why"), facts);
}

export const requestCard = (request, me) => (request.call ? approvalCard : questionCard)(request, me);

const deadline = (request) => ["For ", request.role, ", until ", time(request.expires)];
const needsRole = (request, me) => request.is_the_users ? ["Only the user can answer, in the chat."] : [
  `Only someone in the role ${request.role} can answer. `,
  me.rights.includes("administer") && h("a", { href: "#roles" }, "Change who holds it"),
];

function approvalCard(request, me) {
  const { call, id } = request;
  const approve = () =>
    confirming({
      title: ["Approve ", subject(request), "?"],
      content: [
        h("div.exact", fields(call.fields)),
        h("p", `Your yes is for this one call, and is recorded in the name ${me.name}. `,
          call.is_irreversible && h("strong", "It cannot be undone.")),
      ],
      verb: "Approve",
      send: () => post(path`approvals/${id}/approve`),
      done: `You approved ${call.tool}.`,
    });
  const reject = () =>
    confirming({
      title: ["Reject ", subject(request), "?"],
      content: [h("div.exact", fields(call.fields)), h("p", "The call will not be made.")],
      verb: "Reject",
      kind: "danger",
      send: () => post(path`approvals/${id}/reject`),
      done: `You rejected ${call.tool}.`,
    });
  return card(
    "waiting",
    ["Approve ", h("code", call.tool), " for ", runLink(request.run, request.run_key), " ",
      call.is_irreversible && badge("cancelled", "Cannot be undone")],
    deadline(request),
    h("div.columns", callColumn("Exactly what will be sent", call), whyColumn(request.run)),
    footer(me.roles.includes(request.role), needsRole(request, me),
      button("plain", "Reject…", reject), button("primary", "Approve…", approve)),
  );
}

function questionCard(request, me) {
  const answer = formFor(request.schema, "Your answer");
  const decline = () =>
    confirming({
      title: "Decline to answer?",
      content: [h("p.question", request.question), h("p", "The step that asked will fail.")],
      verb: "Decline",
      kind: "danger",
      send: () => post(path`questions/${request.id}/reject`),
      done: "You declined to answer.",
    });
  const form = actionForm({
    content: answer.element,
    buttons: [button("plain", "Decline…", decline), h("button.primary", "Send the answer")],
    send: () => post(path`questions/${request.id}/answer`, `{"value":${answer.read()}}`),
    done: "Your answer is recorded.",
  });
  const isMine = me.roles.includes(request.role);
  const asking = h("div.stack", h("p.question", request.question), isMine && form);
  return card(
    "waiting",
    ["A question about ", runLink(request.run, request.run_key)],
    deadline(request),
    h("div.columns", asking, whyColumn(request.run)),
    !isMine && footer(false, needsRole(request, me)),
  );
}

const settling = ({ run, key }) => path`runs/${run}/calls/${key}/settle`;

export function recordAsDone(unsettled) {
  const { call } = unsettled;
  const result = formFor(unsettled.schema ?? {}, "Result");
  confirming({
    title: [subject(unsettled), " happened"],
    content: [
      h("div.exact", fields(call.fields)),
      h("p", "It will count as done. ", result.element && "Give the result that the receiver has on record."),
      result.element,
    ],
    verb: "Record as done",
    send: () => post(settling(unsettled), `{"happened":true,"result":${result.read()}}`),
    done: `${call.tool} is recorded as done.`,
  });
}

export function doubtCard(doubt, me) {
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
      send: () => post(settling(doubt), { happened: false }),
      done: `${call.tool} is recorded as not done.`,
    });
  const advice = h(
    "div.stack",
    h("h4", "What to do"),
    h("p", "No answer came that says whether it happened. Look it up in the receiver's own records."),
    fields([["what went wrong", doubt.reason], ["idempotency key", doubt.key]]),
  );
  return card(
    "in_doubt",
    ["Did ", h("code", call.tool), " happen for ", runLink(doubt.run, doubt.run_key), "?"],
    doubt.first_sent && ["Sent ", time(doubt.first_sent)],
    h("div.columns", callColumn("Exactly what was sent", call), advice),
    footer(mayOperate(me), needsAnOperator(me, "settle it"),
      button("plain", "It did not happen…", didNotHappen), button("plain", "It happened…", () => recordAsDone(doubt))),
  );
}

export function keptCard(signal, me) {
  const details = () => fields([["id", signal.id], ["error", signal.error]]);
  const redrive = () =>
    confirming({
      title: ["Try ", h("code", signal.type), " again?"],
      content: [details(), h("p", "If it fails again, it stays here.")],
      verb: "Try again",
      send: () => post(path`kept/${signal.number}/redrive`),
      done: "The signal is taken.",
    });
  return card(
    "failed",
    [h("code", signal.type), " from ", h("bdi", signal.source), " could not be applied"],
    time(signal.time),
    h("div.body", details()),
    footer(mayOperate(me), needsAnOperator(me, "try it again"), button("plain", "Try again…", redrive)),
  );
}

export function parkedCard(run, me) {
  const title = [runLink(run.id, run.key), " no longer fits the code"];
  const advice = mayOperate(me) ? "Open it to migrate or cancel it." : needsAnOperator(me, "migrate or cancel it");
  return card("parked", title, "", h("p.body", run.reason), footer(false, advice));
}

const TRIPS = {
  simplex: {
    state: "is on its fallback",
    effect: "Control goes back to the advanced side. If a monitor still objects, it switches again.",
  },
  property: { state: "counts as broken", effect: "The property will be judged on its history again." },
  tool: {
    state: "is set aside",
    effect: "Its held calls go out again. If one of them kills the process, mend the tool or cancel that run first.",
  },
};

export function switchCard(tripped, me) {
  const { name, run, since, roles } = tripped;
  const reach = () => (run ? runLink(run, tripped.run_key) : "the whole unit");
  const { state, effect } = TRIPS[tripped.kind];
  const rearm = () =>
    confirming({
      title: ["Re-arm ", h("q", name), " for ", reach(), "?"],
      content: [fields([["it tripped because", tripped.reason]]), h("p", effect)],
      verb: "Re-arm",
      send: () => post("switches/rearm", { switch: name, run, since }),
      done: `You re-armed ${name}.`,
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
