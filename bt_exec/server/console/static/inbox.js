// All that waits for a person, the most serious first. Each thing is a row that opens to its card.
import { data } from "./api.js";
import { reject } from "./approvals.js";
import { card, doubtCard, doubtTitle, keptCard, nameOf, parkedCard, suspendedCard } from "./cards.js";
import { fill, h, sync } from "./dom.js";
import { failureCard, failureTitle } from "./failures.js";
import { holdsARole } from "./grounds.js";
import { address, badge, button, fields, heading, runLink, section, shortTime, time } from "./parts.js";
import { has } from "./precedents.js";
import { outcomeLines } from "./receipts.js";
import { requestCard, requestRow } from "./requests.js";
import { heldCard, restoreCard } from "./restore.js";
import { switchCard } from "./switches.js";

// With no more than this in all, each row is open from the start.
const FEW = 8;
const TYPING_MS = 200;

const inBrief = (call) => call.fields.slice(0, 6).map((field) => field.filter(Boolean).join(" ").slice(0, 120)).join(" · ");
const REQUEST = { tone: "waiting", id: ({ id }) => id, card: requestCard, row: (each) => requestRow(each, each.call && inBrief(each.call)) };
const FAILURE = {
  tone: "failed",
  id: ({ failure }) => failure.run,
  card: failureCard,
  row: ({ failure, since, reasons, precedents }) => [failureTitle(failure, h("bdi", nameOf(failure))), reasons[0],
    [has(precedents, "handed_over") && badge("waiting", "Handed over"), " ", shortTime(since)]],
};
const GROUPS = {
  responses: { ...FAILURE, title: "Reflexes whose response failed", chip: "Failed responses" },
  escalations: { ...FAILURE, title: "Left for a person to clean up", chip: "To clean up" },
  held: {
    title: "Held since the restore", chip: "Held", tone: "suspended", id: ({ key }) => key, card: heldCard,
    row: (held) => [[h("code", held.call.tool), " is held for ", h("bdi", nameOf(held))], inBrief(held.call)],
  },
  doubts: {
    title: "Calls in doubt", chip: "In doubt", tone: "in_doubt", id: ({ key }) => key, card: doubtCard,
    row: (doubt) => [doubtTitle(doubt, h("bdi", nameOf(doubt))), inBrief(doubt.call), shortTime(doubt.first_sent)],
  },
  switches: {
    title: "Waiting for a re-arm", chip: "To re-arm", tone: "failed", id: ({ name, run, since }) => [name, run, since], card: switchCard,
    row: (each) => [[h("q", each.name), " for ", h("bdi", nameOf(each) ?? "the whole unit")], each.reason, shortTime(each.since)],
  },
  kept: {
    title: "Signals that failed", chip: "Failed signals", tone: "failed", id: ({ number }) => number, card: keptCard,
    row: (signal) => [[h("code", signal.type), " from ", h("bdi", signal.source)], signal.error, shortTime(signal.time)],
  },
  mine: { ...REQUEST, title: "Waiting for your answer", chip: "For you" },
  suspended: {
    title: "Suspended by a person", chip: "Suspended", tone: "suspended", id: ({ run }) => run, card: suspendedCard,
    row: (held) => [[h("bdi", nameOf(held)), " is suspended"], [`By ${held.by}`, held.approved.map((call) => ` · ${call} is approved`)], shortTime(held.since)],
  },
  parked: {
    title: "Parked runs", chip: "Parked", tone: "parked", id: ({ id }) => id, card: parkedCard,
    row: (run) => [[h("bdi", run.key ?? run.id), " is parked"], run.reason],
  },
  failures: { ...FAILURE, title: "Failed runs", chip: "Failed runs" },
  others: { ...REQUEST, title: "Waiting for someone else", chip: "For others" },
};

export const inbox = (values, { me }) => (values.request ? oneRequest(values.request, me) : everything(values, me));

// It stays, open or shut, while its card changes. A shut one has no card.
function entry(group, isOpen, me) {
  const [row, body] = [h("summary"), h("div")];
  let thing = null;
  const draw = () => sync(body, element.open ? [thing] : [], (each) => group.card(each, me));
  function oninherit({ detail: gone }) {
    element.open ||= gone.open;
    draw();
  }
  const element = h(`details.entry.${group.tone}`, { open: isOpen, ontoggle: draw, oninherit }, row, body);
  element.show = (latest) => {
    thing = latest;
    sync(row, [thing], (each) => {
      const [title, detail, aside] = group.row(each);
      return h("span.row", h("strong", title), h("span.faint", detail), h("span.aside", aside));
    });
    draw();
  };
  return element;
}

function list(name, me) {
  const group = GROUPS[name];
  const [title, rows, pages] = [h("h2"), h("div.entries"), h("nav.pager", { "aria-label": "More of this list" })];
  const element = h("section", { hidden: true }, title, rows, pages);
  function show({ count, start, cards }, size, isOpen, values) {
    const end = start + cards.length;
    element.hidden = cards.length === 0;
    fill(title, group.title, " ", h("span.faint", count.toLocaleString()));
    sync(rows, cards.map(group.id), () => entry(group, isOpen, me));
    cards.forEach((card, place) => rows.children[place].show(card));
    const to = (from) => address("inbox", { ...values, show: name, start: from || null });
    const steps = values.show
      ? [start > 0 && ["Previous", to(Math.max(start - size, 0))], end < count && ["Next", to(end)]]
      : [end < count && [`See all ${count.toLocaleString()}`, to(0)]];
    const range = [`${(start + 1).toLocaleString()} to ${end.toLocaleString()} of ${count.toLocaleString()}`];
    pages.hidden = cards.length === count;
    sync(pages, [range, ...steps.filter(Boolean)], ([text, href]) => (href ? h("a.button", { href }, text) : h("span.faint", text)));
  }
  return { element, show };
}

function everything(first, me) {
  let [values, typing, typed] = [first, null, null];
  const restore = section("", (taken) => restoreCard(taken, me));
  const lists = Object.fromEntries(Object.keys(GROUPS).map((name) => [name, list(name, me)]));
  const changed = (change) => address("inbox", { ...values, start: null, ...change });
  const [chips, empty, partial] = [h("nav.chips", { "aria-label": "Kind" }), h("p.sheet.empty"), h("p.faint")];

  function oninput() {
    clearTimeout(typing);
    typing = setTimeout(() => location.replace(changed({ search: (typed = search.value) })), TYPING_MS);
  }
  const search = h("input", { type: "search", value: values.search, placeholder: "Search", "aria-label": "Search the inbox", oninput });

  function filter(name, label, any) {
    const element = h("select", { "aria-label": label, hidden: true, onchange: () => (location.hash = changed({ [name]: element.value })) });
    function show(options) {
      const all = [...new Set(["", ...options, values[name] ?? ""])];
      sync(element, all, (value) => h("option", { value }, value || any));
      element.value = values[name] ?? "";
      element.hidden = all.length < 3 && !values[name];
    }
    return { element, show };
  }
  const [role, tool] = [filter("role", "Role", "Any role"), filter("tool", "Action", "Any action")];
  const toolbar = h("div.toolbar.finder", { hidden: true }, chips, role.element, tool.element, search);

  function chip([name, count, href, isCurrent]) {
    return h("a.chip", { href, "aria-current": isCurrent && "true" }, GROUPS[name]?.chip ?? "All", " ", h("span", count.toLocaleString()));
  }

  async function refresh({ restored }) {
    const asked = values;
    const found = await data("inbox", { ...asked, show: Object.hasOwn(GROUPS, asked.show) ? asked.show : null });
    if (asked !== values) return;
    const total = found.parts.reduce((sum, part) => sum + part.count, 0);
    const shown = found.parts.reduce((sum, part) => sum + part.cards.length, 0);
    const isFiltered = Boolean(values.search || values.role || values.tool || values.show);
    for (const part of found.parts) lists[part.name].show(part, found.page_size, shown <= FEW, values);
    restore.show(restored ? [restored] : []);
    const kinds = [{ name: "", count: total }, ...found.parts.filter(({ name, count }) => count || name === values.show)];
    sync(chips, kinds.map(({ name, count }) => [name, count, changed({ show: name }), name === (values.show ?? "")]), chip);
    role.show(found.roles);
    tool.show(found.tools);
    toolbar.hidden = total === 0 && !isFiltered && document.activeElement !== search;
    const nothing = isFiltered ? ["Nothing here matches. ", h("a", { href: "#inbox" }, "Show everything")] : "Nothing is waiting for a person.";
    fill(empty, shown === 0 && found.is_complete && (isFiltered || !restored) && nothing);
    fill(partial, !found.is_complete && "Still looking through the store, so there may be more.");
  }

  // The page stays when only its filters change, so the search keeps the keyboard.
  function revisit(next) {
    if (next.request) return false;
    if (next.start !== values.start || next.show !== values.show) scrollTo(0, 0);
    // More may have been typed since this address was made.
    if ((next.search ?? "") !== typed) search.value = typed = next.search ?? "";
    values = next;
    return true;
  }

  const { responses, escalations, ...rest } = lists;
  const sections = [responses, escalations, restore, ...Object.values(rest)].map((each) => each.element);
  const content = [heading("Inbox"), toolbar, partial, empty, sections];
  return { title: "Inbox", content, refresh, revisit, close: () => clearTimeout(typing) };
}

// Where a notification's link leads.
function oneRequest(id, me) {
  const shown = section("", (found) => (found.is_open ? requestCard(found.card, me) : closedCard(found, me)));
  async function refresh() {
    const found = await data("request", { id });
    shown.show([found.is_open ? { is_open: true, card: found.card } : found]);
  }
  const back = h("p", h("a", { href: "#inbox" }, "See all that is waiting"));
  return { title: "Inbox", content: [heading("Inbox"), shown.element, back], refresh };
}

function closedCard({ card: request, outcome, decision, decided, takes_a_no }, me) {
  const about = request && runLink(request.run, request.run_key);
  const title = request
    ? [request.call ? ["The approval of ", h("code", request.call.tool), " for "] : "The question about ", about, " is closed"]
    : "There is no such request";
  const asked = request && (request.call ? h("div.exact", fields(request.call.fields)) : h("p.question", request.question));
  return card(outcome.tone, [title, " ", badge(outcome.tone, outcome.label)], time(decided),
    h("div.body.stack", asked && h("h4", "What was asked"), asked, decision && !outcome.lines.includes(decision) && h("p", decision), outcomeLines(outcome)),
    takes_a_no && holdsARole(request, me) && h("footer", h("div.buttons",
      h("p.faint", "Its call may yet be made, and a no still stops it."), button("plain", "Reject…", () => reject(request)))));
}
