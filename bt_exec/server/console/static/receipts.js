// What has come of each thing that this tab has done. A receipt follows its call or its run, and
// stays on every page, and through a reload, until it is cleared.
import { get, kept, query } from "./api.js";
import { fill, h, sync } from "./dom.js";
import { address, badge, button } from "./parts.js";

const MOST = 200;
const PENDING = { tone: "running", label: "Recorded", lines: ["Finding out what comes of it…"] };
const stored = kept("receipts");
const all = () => stored.get() ?? [];

const [list, rest, clearRest] = [h("ol"), h("span"), h("span")];
// On a phone the tray has room for one receipt, until it is unfolded.
const unfold = h("button.plain.unfold", { type: "button", "aria-expanded": "false", onclick: toggle }, "Show");
export const tray = h("aside.receipts", { hidden: true, "aria-label": "What came of your actions" },
  h("div", { "aria-live": "polite" }, list), h("p.rest.faint", rest, unfold, clearRest));

function toggle() {
  const isUnfolded = tray.classList.toggle("unfolded");
  unfold.ariaExpanded = isUnfolded;
  fill(unfold, isUnfolded ? "Hide" : "Show");
}

// `of` is `request/ID`, `call/RUN/KEY` or `run/RUN`. With none, the `outcome` is known already.
export function follow(said, of, outcome = PENDING) {
  const receipts = [{ said, of, outcome, id: of ?? said }, ...all().filter(({ id }) => id !== (of ?? said))];
  if (receipts.length > MOST) receipts.splice(receipts.findLastIndex((each) => each.outcome.is_as_meant), 1);
  keep(receipts);
}

// `asking` is an action on its way. If no answer comes, it may have been taken all the same.
export async function following(asking, said, of) {
  try {
    await asking;
  } catch (error) {
    if (error.status === null) follow(`Sent with no answer, so it may not count: ${said}`, of, { ...PENDING, label: "Not known" });
    throw error;
  }
  follow(said, of);
}

export async function refreshReceipts() {
  const subjects = all().filter(({ of, outcome }) => of && !outcome.is_over).map(({ of }) => of);
  const found = subjects.length ? await get(`console/data/outcomes${query({ of: subjects })}`) : [];
  keep(all().map((each) => ({ ...each, outcome: found[subjects.indexOf(each.of)] ?? each.outcome })));
}

export const nextRequest = ({ next_request }) =>
  next_request && [" ", h("a", { href: address("inbox", { request: next_request }) }, "Open the new request")];

export function outcomeLines(outcome) {
  const { lines, trouble, hand_over, run } = outcome;
  return h("p", lines.join(" "), hand_over && [" ", h("strong", hand_over)], trouble && [" ", h("strong.error", trouble)],
    nextRequest(outcome) || (run && [" ", h("a", { href: address("run", { name: run }) }, "Open its run")]));
}

function keep(receipts) {
  if (receipts.length) stored.set(receipts);
  else stored.forget();
  // Of those that went as meant only the latest is shown, so that none can bury one that did not.
  const [latest, ...earlier] = receipts;
  const isGrave = ({ outcome }) => ["failed", "in_doubt"].includes(outcome.tone) || Boolean(outcome.trouble);
  const open = earlier.filter(({ outcome }) => !outcome.is_as_meant).sort((a, b) => isGrave(b) - isGrave(a));
  const labels = earlier.map(({ outcome }) => outcome.label.toLowerCase());
  const tally = [...new Set(labels)].map((label) => `${labels.filter((each) => each === label).length} ${label}`);
  sync(list, latest ? [latest, ...open] : [], receipt);
  fill(rest, `Earlier: ${tally.join(", ")}.`);
  rest.className = open.length ? "unseen" : "";
  unfold.hidden = open.length === 0;
  sync(clearRest, receipts.length > 1 ? ["Clear all"] : [], (text) => button("plain", text, () => keep([])));
  tray.hidden = receipts.length === 0;
}

function receipt({ id, said, outcome }) {
  const clear = () => keep(all().filter((each) => each.id !== id));
  return h(`li.receipt.${outcome.tone}`,
    badge(outcome.tone, outcome.label),
    h("div", h("strong", said), outcomeLines(outcome)),
    h("button", { type: "button", "aria-label": "Clear", title: "Clear", onclick: clear }, "×"));
}

// What takes the focus must not be hidden behind it.
new ResizeObserver(() => (document.documentElement.style.scrollPaddingBottom = `${tray.offsetHeight}px`)).observe(tray);
