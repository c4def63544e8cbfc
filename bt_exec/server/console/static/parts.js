// Small pieces that several pages use.
import { query } from "./api.js";
import { h, sync } from "./dom.js";

export const STATUSES = {
  running: "Running",
  waiting: "Waiting",
  suspended: "Suspended",
  in_doubt: "In doubt",
  parked: "Parked",
  succeeded: "Succeeded",
  failed: "Failed",
  cancelled: "Cancelled",
};

export const address = (page, values = {}) => `#${page}${query(values)}`;
export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const statusBadge = (status) => badge(status, STATUSES[status]);
export const runLink = (id, key) => h("a", { href: address("run", { name: id }) }, h("bdi", key ?? id));
export const button = (kind, text, onclick) => h(`button.${kind}`, { type: "button", onclick }, text);
// Its form cannot be sent until it is ticked.
export const statement = (text) => h("label.check.statement", h("input", { type: "checkbox", required: true }), text);
export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

const LOCAL = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});
const SHORT = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
const timed = (text, words) => h("time", { datetime: text, title: text }, words);

export const time = (text) => text && timed(text, LOCAL.format(new Date(text)));
export const shortTime = (text) => text && timed(text, SHORT.format(new Date(text)));
// For beside the ledger's sentences, whose own times are in UTC.
export const timeInUtc = (text) => text && timed(text, text.slice(11, 19));

export function fields(rows) {
  return rows.length > 0 && h("dl.fields", rows.map(([name, text]) => [h("dt", name), h("dd", text)]));
}

export function heading(title, lead) {
  return h("header.heading", h("h1", title), lead && h("p.faint", lead));
}

// A titled list that is hidden while it is empty.
export function section(title, render, lead) {
  const list = h("div.cards");
  const element = h("section", { hidden: true }, title && h("h2", title), lead && h("p.faint", lead), list);
  function show(items) {
    element.hidden = items.length === 0;
    sync(list, items, render);
  }
  return { element, show };
}

export function table(columns, cells, whenEmpty) {
  const body = h("tbody");
  const head = h("thead", h("tr", columns.map((name) => h("th", { scope: "col" }, name))));
  const empty = h("p.empty", { hidden: true }, whenEmpty);
  function show(items) {
    empty.hidden = items.length > 0;
    head.hidden = !empty.hidden;
    sync(body, items, (item) => h("tr", cells(item).map((cell) => h("td", cell))));
  }
  return { element: h("div.sheet", h("table", head, body), empty), show };
}

export function pager(page, values) {
  const element = h("nav.pager", { "aria-label": "Pages" });
  function show(next) {
    const links = [values.after && ["Newest", null], next !== null && ["Older", next]];
    const link = ([text, after]) => h("a.button", { href: address(page, { ...values, after }) }, text);
    sync(element, links.filter(Boolean), link);
  }
  return { element, show };
}
