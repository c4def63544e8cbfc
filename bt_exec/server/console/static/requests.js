// The cards of approvals and questions.
import { actionForm, confirming } from "./acting.js";
import { data, path, post } from "./api.js";
import { callColumn, card, footer, nameOf, subject } from "./cards.js";
import { fill, h } from "./dom.js";
import { formFor } from "./forms.js";
import { badge, button, fields, runLink, shortTime, time } from "./parts.js";
import { following } from "./receipts.js";

const LONGEST_PAUSE_MS = 30_000;
const MOST_REMEMBERED = 200;
// So that a card which is drawn anew, because a budget has moved, does not flicker.
const backgrounds = new Map();

export const requestCard = (request, me) => (request.call ? approvalCard : questionCard)(request, me);

export function requestRow(request, detail) {
  const { call, spending, hindrances } = request;
  const name = h("bdi", nameOf(request));
  const mark = spending.some(({ fits }) => !fits) ? badge("failed", "Over budget") : hindrances.length > 0 && badge("suspended", "Held");
  const title = call ? ["Approve ", h("code", call.tool), " for ", name] : ["A question about ", name];
  return [title, detail ?? request.question, [mark, " Due ", shortTime(request.expires)]];
}

function whyColumn({ id, run }) {
  const facts = h("ol.facts", h("li.faint", "Loading…"));
  const show = (found) => fill(facts, found.map((fact) => h("li", fact.text, fields(fact.fields))));
  async function load(pause) {
    try {
      const found = await data(path`runs/${run}/background`);
      if (backgrounds.size >= MOST_REMEMBERED) backgrounds.clear();
      backgrounds.set(id, found);
      show(found);
    } catch (error) {
      fill(facts, h("li.problem", `${error.message} Trying again…`));
      setTimeout(() => facts.isConnected && load(Math.min(2 * pause, LONGEST_PAUSE_MS)), pause);
    }
  }
  if (backgrounds.has(id)) show(backgrounds.get(id));
  else load(1000);
  return h("div.stack", h("h4", "Why"), facts);
}

export const warning = (...words) => h("p.warning", words);

export function spendingLines(spending) {
  return spending.map(({ budget, amount, left, limit, fits }) => {
    const state = [h("q", budget), ", which has ", h("strong", left), ` of ${limit} left.`];
    if (amount === null) return warning("What it would spend cannot be worked out, so it would be refused by ", state);
    const words = ["It spends ", h("strong", amount), " of ", state];
    return fits ? h("p.spending", words) : warning(words, " ", h("strong", "It does not fit, so it would be refused."));
  });
}

const prospects = (request) => [spendingLines(request.spending), request.hindrances.map((words) => warning(words))];

// A dialog can be open for long, while others spend and suspend.
function liveProspects(request) {
  const element = h("div.stack", prospects(request));
  let shown = JSON.stringify(request);
  async function refresh() {
    if (!element.isConnected) return window.removeEventListener("refreshed", refresh);
    const found = await data("request", { id: request.id }).catch(() => null);
    const source = found && JSON.stringify(found.is_open && found.card);
    if (!found || source === shown) return;
    shown = source;
    fill(element, found.is_open ? prospects(found.card) : warning("It is no longer open. ", found.decision));
  }
  window.addEventListener("refreshed", refresh);
  return element;
}

const deadline = (request) => ["For ", request.role, ", until ", time(request.expires)];
const needsRole = (request, me) => request.is_the_users ? ["Only the user can answer, in the chat."] : [
  `Only someone in the role ${request.role} can answer. `,
  me.rights.includes("administer") && h("a", { href: "#roles" }, "Change who holds it"),
];

function approvalCard(request, me) {
  const { call, id } = request;
  const decide = (verb, said) =>
    following(post(path`approvals/${id}/${verb}`), `You ${said} ${call.tool} for ${nameOf(request)}.`, `request/${id}`);
  const approve = () =>
    confirming({
      title: ["Approve ", subject(request), "?"],
      content: [
        h("div.exact", fields(call.fields)),
        liveProspects(request),
        h("p", `Your yes is for this one call, and is recorded in the name ${me.name}. `,
          call.is_irreversible && h("strong", "It cannot be undone.")),
      ],
      verb: "Approve",
      send: () => decide("approve", "approved"),
    });
  const reject = () =>
    confirming({
      title: ["Reject ", subject(request), "?"],
      content: [h("div.exact", fields(call.fields)), h("p", "The call will not be made.")],
      verb: "Reject",
      kind: "danger",
      send: () => decide("reject", "rejected"),
    });
  return card(
    "waiting",
    ["Approve ", h("code", call.tool), " for ", runLink(request.run, request.run_key), " ",
      call.is_irreversible && badge("cancelled", "Cannot be undone")],
    deadline(request),
    h("div.columns", callColumn("Exactly what will be sent", call, prospects(request)), whyColumn(request)),
    footer(me.roles.includes(request.role), needsRole(request, me),
      button("plain", "Reject…", reject), button("primary", "Approve…", approve)),
  );
}

function questionCard(request, me) {
  const { id } = request;
  const answer = formFor(request.schema, "Your answer", { name: `the answer to ${id}` });
  const tell = (verb, body, said) =>
    following(post(path`questions/${id}/${verb}`, body), `You ${said} the question about ${nameOf(request)}.`, `request/${id}`);
  const decline = () =>
    confirming({
      title: "Decline to answer?",
      content: [h("p.question", request.question), h("p", "The step that asked will fail.")],
      verb: "Decline",
      kind: "danger",
      send: () => tell("reject", undefined, "declined").then(answer.forget),
    });
  const form = actionForm({
    content: answer.element,
    buttons: [button("plain", "Decline…", decline), h("button.primary", "Send the answer")],
    send: () => answer.submit({ request: id }, (text) => tell("answer", `{"value":${text}}`, "answered")),
  });
  const isMine = me.roles.includes(request.role);
  const asking = h("div.stack", h("p.question", request.question), prospects(request), isMine && form);
  return card(
    "waiting",
    ["A question about ", runLink(request.run, request.run_key)],
    deadline(request),
    h("div.columns", asking, whyColumn(request)),
    !isMine && footer(false, needsRole(request, me)),
  );
}
