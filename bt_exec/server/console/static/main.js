// The frame around the pages, and the loop that keeps the open one up to date.
//
// A page is a function of the address's values and the summary. It gives its `content`, and a
// `refresh` that is called whenever the ledger has moved. If it has a `revisit`, that is offered
// the values of a new address, and says whether the page can stay.
import { activity } from "./activity.js";
import { data, token } from "./api.js";
import { fill, h, sync } from "./dom.js";
import { inbox } from "./inbox.js";
import { address, button, time } from "./parts.js";
import { refreshReceipts, tray } from "./receipts.js";
import { roles } from "./roles.js";
import { run } from "./run.js";
import { runs } from "./runs.js";
import { safeguards } from "./safeguards.js";
import { signIn } from "./signin.js";

const PAGES = new Map(Object.entries({ inbox, runs, run, safeguards, activity, roles }));
const TABS = { inbox: "Inbox", runs: "Runs", safeguards: "Safeguards", activity: "Activity", roles: "Roles" };
const [LOOK_MS, HIDDEN_LOOK_MS] = [1000, 15_000];
// The executive shares a process with the server, so a slow refresh earns a longer rest.
const REST_PER_WORK = 3;
const RESTORED = "Calls are held until an operator releases them: this store is a backup from";

const app = document.getElementById("app");
const [bar, alarms, trouble, main] = [h("div"), h("div"), h("div", { role: "alert" }), h("main.page")];
let page = null;
let summary = null;
let wake = () => {};

function leave(note) {
  token.forget();
  page?.close?.();
  page = summary = null;
  for (const part of [bar, alarms, trouble, main]) fill(part);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  // With none left, this only empties the tray.
  refreshReceipts();
  document.title = "bt-exec console";
  fill(app, signIn(note, enter)).querySelector("input").focus();
}

function enter() {
  fill(app, bar, alarms, trouble, main, tray);
  wake();
}

function topBar({ unit, me, inbox, alarms, current }) {
  const counts = { inbox, safeguards: alarms };
  const tab = ([name, text]) => {
    const count = counts[name];
    const attributes = { href: address(name), "aria-current": name === current && "page" };
    return h("a", attributes, text, Boolean(count) && h(`span.count.${name}`, count));
  };
  const rank = { 2: "operator", 3: "admin" }[me.rights.length];
  const standing = [...new Set([...me.roles, rank])].filter(Boolean).join(", ") || "reader";
  return h(
    "header.bar",
    h("span.brand", h("img", { src: "static/icon.svg", alt: "" }), unit),
    h("nav", { "aria-label": "Pages" }, Object.entries(TABS).map(tab)),
    h("span.me", h("span", h("strong", me.name), " ", standing), button("quiet", "Sign out", () => leave())),
  );
}

function open() {
  const identity = JSON.stringify([location.hash, summary.me]);
  if (page?.identity === identity) return;
  const [name, search] = location.hash.slice(1).split("?");
  const known = PAGES.has(name) ? name : "inbox";
  const values = Object.fromEntries(new URLSearchParams(search));
  const place = JSON.stringify([known, summary.me]);
  if (page?.place === place && page.revisit?.(values)) return void (page.identity = identity);
  page?.close?.();
  page = { identity, place, tab: known, ...PAGES.get(known)(values, summary) };
  // A filter that has just been changed keeps the keyboard.
  const filter = document.activeElement.closest(".toolbar :is(select, input)")?.ariaLabel;
  fill(main, page.content);
  if (filter) main.querySelector(`.toolbar [aria-label="${filter}"]`)?.focus();
  scrollTo(0, 0);
}

function banner({ text, when, link }) {
  return h("p.banner.alarm", text, when && [" ", time(when), "."], link && [" ", h("a", { href: link[0] }, link[1])]);
}

function show() {
  open();
  const { unit, me } = summary;
  const inbox = summary.inbox && `${summary.inbox.toLocaleString()}${summary.is_counted ? "" : "…"}`;
  const warnings = [
    ...summary.reflexes.map((name) => `The reflex “${name}” is holding work back.`),
    ...summary.switches.map((name) => `“${name}” has tripped for the whole unit.`),
    ...summary.set_aside.map((name) => `The tool “${name}” is set aside, and its calls are held.`),
  ];
  const banners = [
    summary.blocked_by && { text: `Nothing moves: ${summary.blocked_by} blocks the unit.` },
    summary.restored && { text: RESTORED, when: summary.restored, link: ["#inbox", "See the inbox"] },
    ...warnings.map((text) => ({ text, link: ["#safeguards", "See safeguards"] })),
  ];
  document.title = `${inbox ? `(${inbox}) ` : ""}${page.title} · ${unit}`;
  sync(bar, [{ unit, me, inbox, alarms: warnings.length + summary.runs_to_rearm + summary.grave_failures, current: page.tab }], topBar);
  sync(alarms, banners.filter(Boolean), banner);
}

async function refresh() {
  const asked = token.get();
  const latest = await data("summary");
  if (token.get() !== asked) return;
  summary = { ...latest, me: { ...latest.me, operators: latest.operators } };
  show();
  await Promise.all([page.refresh(summary), refreshReceipts()]);
  window.dispatchEvent(new Event("refreshed"));
}

function complain(error) {
  if (error.status === 401) return leave("Your token is no longer known. Sign in again.");
  if (error.status === 403) return leave(error.message);
  if (!("status" in error)) reportError(error);
  const isPassing = !error.status || error.status >= 500;
  const text = isPassing ? `${error.message} What you see may be out of date. Trying again…` : error.message;
  sync(trouble, [text], (words) => h("p.banner", words));
}

async function follow() {
  let [shownAt, isWoken, endRest] = [null, false, () => {}];
  wake = () => {
    isWoken = true;
    endRest();
  };
  for (;;) {
    const [began, asked] = [performance.now(), token.get()];
    if (isWoken) [shownAt, isWoken] = [null, false];
    try {
      const position = asked && (await data("position"));
      if (position !== null && position !== shownAt) {
        await refresh();
        shownAt = position;
      }
      fill(trouble);
    } catch (error) {
      shownAt = null;
      if (asked && token.get() === asked) complain(error);
    }
    const rest = Math.max(document.hidden ? HIDDEN_LOOK_MS : LOOK_MS, REST_PER_WORK * (performance.now() - began));
    if (!isWoken) await new Promise((resolve) => setTimeout((endRest = resolve), Math.min(rest, HIDDEN_LOOK_MS)));
  }
}

window.addEventListener("hashchange", () => summary && show());
for (const event of ["hashchange", "acted", "visibilitychange"]) window.addEventListener(event, () => wake());
if (token.get()) enter();
else leave();
follow();
