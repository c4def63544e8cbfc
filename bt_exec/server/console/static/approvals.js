// The card of an approval, and its three answers: yes, yes with changes, and no.
import { STAY, confirming } from "./acting.js";
import { path, post } from "./api.js";
import { callColumn, card, nameOf, subject } from "./cards.js";
import { h } from "./dom.js";
import { formFor, reasonField } from "./forms.js";
import { deadline, holdsARole, isAmong, live, needsRole, prospects, whoAnswers, whyColumn } from "./grounds.js";
import { badge, button, fields, runLink } from "./parts.js";
import { askedBefore } from "./precedents.js";
import { following } from "./receipts.js";

const TOLD = "It goes in the ledger, and whoever proposed the call is told.";

export function approvalCard(request, me) {
  const { call, approvers } = request;
  const [hasAsked, hasApproved] = [approvers.asked_by, approvers.approved_by].map((names) => isAmong(me, names));
  const mayAnswer = holdsARole(request, me);
  const bar = (!mayAnswer && needsRole(request, me))
    || (hasAsked && "You asked for this, so someone else must approve it.")
    || (hasApproved && "You have approved this. It needs someone else now.");
  const people = whoAnswers(request);
  const why = h("div.stack", whyColumn(request), people.length > 0 && h("div.stack", h("h4", "Who"), people));
  return card(
    "waiting",
    ["Approve ", h("code", call.tool), " for ", runLink(request.run, request.run_key), " ",
      call.is_irreversible && badge("cancelled", "Cannot be undone")],
    deadline(request),
    askedBefore(request),
    h("div.columns", callColumn("Exactly what will be sent", call, earlierEdit(request), prospects(request)), why),
    h("footer", h("div.buttons",
      bar && h("p.faint", bar),
      mayAnswer && button("plain", "Reject…", () => reject(request)),
      mayAnswer && !hasAsked && request.edit_form && button("plain", "Change…", () => change(request, me)),
      !bar && button("primary", "Approve…", () => approve(request, me)))),
  );
}

const changeList = (changes) =>
  fields(changes.map(([name, before, after]) => [name, [before && [h("del", before), " → "], h("ins", after || "(removed)")]]));

const earlierEdit = ({ edited_by, changes }) => edited_by && h("div.edit",
  h("p", h("strong", h("bdi", edited_by), " has changed what was proposed"), changes.length ? ":" : ", in a secret or back again."),
  changeList(changes));

// `more` is the JSON text of the body's other members.
async function decide(request, verb, said, reason, more = "") {
  const body = `{"reason":${JSON.stringify(reason.text())}${more}}`;
  const told = `You ${said} ${request.call.tool} for ${nameOf(request)}.`;
  await following(post(path`approvals/${request.id}/${verb}`, body), told, `request/${request.id}`);
  reason.forget();
}

function effectOfAYes({ call }, me, lacks) {
  return h("p", `Your yes is for this one call, and is recorded in the name ${me.name}. `,
    lacks > 0 && `It is sent only once ${lacks} more ${lacks > 1 ? "people have" : "person has"} approved. `,
    call.is_irreversible && h("strong", lacks > 0 ? "Then it cannot be undone." : "It cannot be undone."));
}

function approve(request, me) {
  const reason = reasonField(`the reason to approve ${request.id}`, TOLD);
  const lacks = ({ approvers }) => approvers.needed - approvers.approved_by.length - 1;
  confirming({
    title: ["Approve ", subject(request), "?"],
    content: [
      h("div.exact", fields(request.call.fields)),
      askedBefore(request),
      earlierEdit(request),
      live(request, (now) => [prospects(now), effectOfAYes(now, me, lacks(now))]),
      reason.element,
    ],
    verb: "Approve",
    isForReading: true,
    send: () => decide(request, "approve", "approved", reason),
  });
}

export function reject(request) {
  const reason = reasonField(`the reason to reject ${request.id}`, TOLD);
  const effect = ({ approvers }) =>
    h("p", "The call will not be made", approvers.approved_by.length > 0 && ", whoever has approved it", ".");
  confirming({
    title: ["Reject ", subject(request), "?"],
    content: [h("div.exact", fields(request.call.fields)), live(request, effect, { isANo: true }), reason.element],
    verb: "Reject",
    kind: "danger",
    isForReading: true,
    send: () => decide(request, "reject", "rejected", reason),
  });
}

function change(request, me) {
  const { id, edit_form } = request;
  const form = formFor(edit_form.schema, "Arguments", { name: `the changes to ${id}`, from: edit_form.start, isAnEdit: true });
  async function review() {
    const text = form.readChanges();
    const preview = await post("console/data/edit", { request: id, text });
    if (preview.complaints.length) throw form.complain(preview.complaints);
    if (!preview.changes.length) throw new Error("Nothing is changed. To approve it as it is, go back.");
    if (!dialog.open) return;
    approveChanged(request, me, text, preview, () => {
      form.forget();
      dialog.close();
    });
    return STAY;
  }
  const dialog = confirming({
    title: ["Change ", subject(request)],
    content: [h("div.exact", fields(request.call.fields)), form.element,
      live(request, () => h("p.faint", "Nothing is sent until you have seen the change."))],
    verb: "Review the change",
    send: review,
  });
}

function approveChanged(request, me, text, preview, then) {
  const reason = reasonField(`the reason to change ${request.id}`, TOLD);
  const isAYes = preview.is_as_typed;
  // What it spends is of the new arguments, and what is left is as of now.
  const spending = (now) => preview.spending.map((each, place) => {
    const { left, promised } = now.spending[place] ?? each;
    if (left === each.left && promised === each.promised) return each;
    const fitsBeside = (others) => each.amount !== null && Number(each.amount) + Number(others) <= Number(left);
    return { ...each, left, promised, fits: fitsBeside(0), fits_with_them: fitsBeside(promised) };
  });
  const effect = (now) => [
    prospects({ ...now, spending: now === request ? preview.spending : spending(now) }),
    h("p", "The changed call meets every rule and budget again, and one of them may refuse it.",
      now.approvers.approved_by.length > 0 && " The yeses given so far no longer count."),
    isAYes ? effectOfAYes(now, me, now.approvers.needed - 1) : h("p.warning",
      h("strong", "The tool's validators make this of what you typed, so it does not count as your yes."),
      " A new request opens for the call as it is shown here."),
  ];
  confirming({
    title: isAYes ? ["Approve ", subject(request), " with this change?"] : ["Change ", subject(request), ", and ask anew?"],
    content: [h("div.edit", changeList(preview.changes)), h("div.exact", fields(preview.fields)), askedBefore(request),
      live(request, effect), reason.element],
    verb: isAYes ? "Approve as changed" : "Make the change",
    isForReading: true,
    send: () => decide(request, "approve", isAYes ? "changed and approved" : "changed", reason, `,"arguments":${text}`).then(then),
  });
}
