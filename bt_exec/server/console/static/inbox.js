import { data } from "./api.js";
import { doubtCard, keptCard, parkedCard, requestCard } from "./cards.js";
import { h } from "./dom.js";
import { address, heading, section } from "./parts.js";
import { heldCard, restoreCard } from "./restore.js";

const [FIRST_CARDS, MOST_CARDS] = [20, 200];

export function inbox(values, { me }) {
  const limit = values.all ? MOST_CARDS : FIRST_CARDS;
  const restore = section("", (taken) => restoreCard(taken, me));
  const sections = {
    held: section("Held since the restore", (held) => heldCard(held, me)),
    mine: section("Waiting for your answer", (request) => requestCard(request, me)),
    doubts: section("Calls in doubt", (doubt) => doubtCard(doubt, me)),
    parked: section("Parked runs", (run) => parkedCard(run, me)),
    kept: section("Signals that failed", (signal) => keptCard(signal, me)),
    others: section("Waiting for someone else", (request) => requestCard(request, me)),
  };
  const empty = h("p.sheet.empty", { hidden: true }, "Nothing is waiting for a person.");
  const showMore = !values.all && h("a", { href: address("inbox", { all: 1 }) }, "Show more");
  const more = h("p.faint", { hidden: true }, `Each list shows at most ${limit}. `, showMore);
  async function refresh({ restored }) {
    const found = await data("inbox", { limit });
    for (const [name, part] of Object.entries(sections)) part.show(found[name]);
    restore.show(restored ? [restored] : []);
    empty.hidden = Boolean(restored) || Object.keys(sections).some((name) => found[name].length);
    more.hidden = !found.has_more;
  }
  const lists = Object.values(sections).map((part) => part.element);
  return { title: "Inbox", content: [heading("Inbox"), empty, restore.element, lists, more], refresh };
}
