// What a person goes by in answering a request: why it is asked, whom of, and what a yes would meet.
import { data, path } from "./api.js";
import { fill, h } from "./dom.js";
import { fields, time } from "./parts.js";
import { nextRequest } from "./receipts.js";

const LONGEST_PAUSE_MS = 30_000;
const MOST_REMEMBERED = 200;
// So that a card which is drawn anew, because a budget has moved, does not flicker.
const backgrounds = new Map();

const warning = (...words) => h("p.warning", words);
const asASentence = (words) => (/[.!?]$/.test(words) ? words : `${words}.`);
const eitherRole = ({ roles }) => roles.join(" or ");
export const holdsARole = ({ roles }, me) => roles.some((role) => me.roles.includes(role));
export const deadline = (request) => ["For ", eitherRole(request), ", until ", time(request.expires)];

export const needsRole = (request, me) => request.is_the_users ? ["Only the user can answer, in the chat."] : [
  `Only someone in the role ${eitherRole(request)} can answer. `,
  me.rights.includes("administer") && h("a", { href: "#roles" }, "Change who holds it"),
];

// It leads with the approval's own words, or else with those of the mode.
export function whyColumn(request) {
  const { id, run, reason, call } = request;
  const [lead, facts] = [h("p.lead", reason), h("ol.facts", h("li.faint", "Loading…"))];
  function show(found) {
    const ofTheMode = !reason && found.find((fact) => fact.is_a_reason);
    const plainly = call && `${call.tool} needs a yes from ${eitherRole(request)} before it is sent.`;
    fill(lead, reason || ofTheMode?.text || plainly);
    fill(facts, found.filter((fact) => fact !== ofTheMode).map((fact) => h("li", fact.text, fields(fact.fields))));
  }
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
  return h("div.stack", h("h4", "Why"), lead, facts);
}

function spendingLine({ budget, amount, left, limit, fits, reason, promised, fits_with_them }) {
  const state = [h("q", budget), ", which has ", h("strong", left), ` of ${limit} left.`];
  if (amount === null) return warning("What it would spend is negative, or cannot be worked out, so it would be refused by ", state);
  const words = ["It spends ", h("strong", amount), " of ", state];
  const others = promised && [" Of that, ", h("strong", promised), " is for calls that are approved and not yet sent."];
  if (fits_with_them) return h("p.spending", words, others);
  if (fits) return warning(words, others, " ", h("strong", "They do not all fit, so this or one of them would be refused."));
  return warning(words, " ", h("strong", "It does not fit, so it would be refused."), reason && ` ${asASentence(reason)}`);
}

export const prospects = ({ spending, hindrances }) => [spending.map(spendingLine), hindrances.map((words) => warning(words))];

// A dialog can be open for long, while others spend, suspend and answer.
// Once the request has closed, only a no can count, and that only while its call may yet be made.
export function live(request, render, { isANo = false } = {}) {
  const element = h("div.stack", render(request));
  let shown = JSON.stringify(request);
  async function refresh() {
    if (!element.isConnected) return window.removeEventListener("refreshed", refresh);
    const found = await data("request", { id: request.id }).catch(() => null);
    const source = found && JSON.stringify(found.is_open ? found.card : found);
    if (!found || source === shown) return;
    shown = source;
    const stillCounts = isANo && found.takes_a_no;
    fill(element, found.is_open ? render(found.card) : warning("It is no longer open. ", found.decision,
      stillCounts && " Its call may yet be made, and your no still stops it.", nextRequest(found.outcome)));
    element.closest("form").querySelector("button:not([type=button])").disabled = !(found.is_open || stillCounts);
    if (!found.is_open) element.scrollIntoView({ block: "nearest" });
  }
  window.addEventListener("refreshed", refresh);
  return element;
}

// As the kernel tells people apart.
export const isAmong = (me, names) => names.some((name) => name.trim().toLowerCase() === me.name.trim().toLowerCase());

export function whoAnswers({ approvers, is_the_users, passes_at, passes_to, roles }) {
  const { needed, approved_by, remarks, left } = approvers;
  const lacks = needed - approved_by.length;
  const role = eitherRole({ roles });
  const soFar = approved_by.length
    ? `${new Intl.ListFormat("en").format(approved_by)} ${approved_by.length > 1 ? "have" : "has"} approved, and ${lacks} more must.`
    : "Nobody has approved yet.";
  const few = left ? `Only ${left} in the role ${role} can still give a yes, and it needs ${lacks}.` : `Nobody in the role ${role} is left to say yes.`;
  return [
    needed > 1 && h("p", h("strong", `It needs ${needed} different people.`), " ", soFar),
    remarks.map(([name, words]) => h("p.remark", h("bdi", name), ": ", h("q", words))),
    passes_at && h("p", "From ", time(passes_at), `, ${passes_to} can answer it too.`),
    passes_to && !passes_at && h("p", `Time is short, so it has passed to ${passes_to} too.`),
    left < lacks && !is_the_users && warning(few, !passes_at && " It will expire unless an admin gives someone the role."),
  ].flat().filter(Boolean);
}
