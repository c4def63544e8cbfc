// A request's row and card, and the card of a question.
import { actionForm, confirming } from "./acting.js";
import { path, post } from "./api.js";
import { approvalCard } from "./approvals.js";
import { card, footer, nameOf } from "./cards.js";
import { h } from "./dom.js";
import { formFor, reasonField } from "./forms.js";
import { deadline, holdsARole, live, needsRole, prospects, whoAnswers, whyColumn } from "./grounds.js";
import { badge, button, runLink, shortTime } from "./parts.js";
import { askedBefore, precedentMark } from "./precedents.js";
import { following } from "./receipts.js";

export const requestCard = (request, me) => (request.call ? approvalCard : questionCard)(request, me);

export function requestRow(request, detail) {
  const { call, spending, hindrances, approvers } = request;
  const name = h("bdi", nameOf(request));
  const mark = precedentMark(request)
    || (spending.some(({ fits_with_them }) => !fits_with_them) && badge("failed", "Over budget"))
    || (hindrances.length > 0 && badge("suspended", "Held"))
    || (approvers.needed > 1 && badge("cancelled", `${approvers.approved_by.length} of ${approvers.needed}`));
  const title = call ? ["Approve ", h("code", call.tool), " for ", name] : ["A question about ", name];
  return [title, detail ?? request.question, [mark, " Due ", shortTime(request.expires)]];
}

function questionCard(request, me) {
  const { id } = request;
  const answer = formFor(request.schema, "Your answer", { name: request.may_be_drafted && `the answer to ${id}` });
  const tell = (verb, body, said) =>
    following(post(path`questions/${id}/${verb}`, body), `You ${said} the question about ${nameOf(request)}.`, `request/${id}`);
  function decline() {
    const reason = reasonField(`the reason to decline ${id}`, "It goes in the ledger, and the run is told.");
    confirming({
      title: "Decline to answer?",
      content: [h("p.question", request.question), live(request, () => h("p", "The step that asked will fail.")), reason.element],
      verb: "Decline",
      kind: "danger",
      isForReading: true,
      send: () => tell("reject", { reason: reason.text() }, "declined").then(answer.forget).then(reason.forget),
    });
  }
  const form = actionForm({
    content: answer.element,
    buttons: [button("plain", "Decline…", decline), h("button.primary", "Send the answer")],
    send: () => answer.submit({ request: id }, (text) => tell("answer", `{"value":${text}}`, "answered")),
  });
  const isMine = holdsARole(request, me);
  const asking = h("div.stack", h("p.question", request.question), prospects(request), whoAnswers(request), isMine && form);
  return card(
    "waiting",
    ["A question about ", runLink(request.run, request.run_key)],
    deadline(request),
    askedBefore(request),
    h("div.columns", asking, whyColumn(request)),
    !isMine && footer(false, needsRole(request, me)),
  );
}
