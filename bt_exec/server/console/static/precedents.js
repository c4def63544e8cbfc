// What people have already said of a job, or been handed, for whoever is about to act on it.
import { h } from "./dom.js";
import { badge, shortTime } from "./parts.js";

const LABELS = { rejected: "Rejected", handed_over: "Handed over", dismissed: "Dismissed", retried: "Retried" };

export const has = (precedents, wanted) => precedents.some(({ kind }) => kind === wanted);

export function precedentList(precedents, lead) {
  const line = ({ kind, time, text }) => h("li", h("strong", LABELS[kind]), h("span", text, " ", h("small", shortTime(time))));
  return precedents.length > 0 && h("div.precedents", lead && h("p.lead", lead), h("ol", precedents.map(line)));
}

export function askedBefore({ precedents }) {
  const lead = has(precedents, "rejected") ? "This run has had a no before." : "This run has failed before.";
  const mayBeDone = has(precedents, "handed_over") || has(precedents, "dismissed");
  return precedentList(precedents, [lead, mayBeDone && " Someone may have done the job by hand since."]);
}

export function precedentMark({ precedents }) {
  const gravest = Object.keys(LABELS).find((kind) => has(precedents, kind));
  return gravest && badge("failed", `${LABELS[gravest]} before`);
}
