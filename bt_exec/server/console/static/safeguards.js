import { data } from "./api.js";
import { card } from "./cards.js";
import { fill, h } from "./dom.js";
import { failureCard } from "./failures.js";
import { STATUSES, address, badge, counted, fields, heading, runLink, section, time } from "./parts.js";
import { switchCard } from "./switches.js";
import { foldingTable } from "./tables.js";

const WAYS_BACK = { never: "Never", rearm: "When re-armed", dwell: "By itself, after a calm spell" };

const named = (name, reason) => [h("strong", name), reason && h("p.faint", reason)];

function noteOn({ error, tripped_by }) {
  const kept = tripped_by.length > 0 && "A signal that failed holds it. See the inbox.";
  return (error && `Its check failed, which counts as unsafe: ${error}`) || kept;
}

function response({ run, came }) {
  const tone = { succeeded: "succeeded", failed: "failed", cancelled: "failed" }[run.status] ?? run.status;
  const words = came.why || came.text;
  return [badge(tone, STATUSES[run.status]), " ", words, " ", h("a", { href: address("run", { name: run.id }) }, "Open its run")];
}

function heldRuns({ name, held, held_count }) {
  if (!held_count) return "No run so far";
  const all = h("a", { href: address("runs", { held_by: name }) }, counted(held_count, "run"));
  const rest = held_count - held.length;
  return [all, ": ", held.map(({ id, key }, place) => [place > 0 && ", ", runLink(id, key)]), rest > 0 && ` and ${rest.toLocaleString()} more`];
}

function holdingCard(reflex) {
  const { name, reason, since, cause, closes } = reflex;
  const rows = [
    ["set off by", cause],
    ["note", noteOn(reflex)],
    ["blocks", closes.join(", ")],
    ["its response", reflex.response && response(reflex.response)],
    ["holds", heldRuns(reflex)],
  ];
  const body = h("div.body.stack", reason && h("p", reason), fields(rows.filter(([, text]) => text)));
  return card("failed", [h("q", name), " is holding work back"], since && ["Since ", time(since)], body);
}

function reflexCells(reflex) {
  const { name, reason, holds, closes, onsets, fired } = reflex;
  const state = holds ? badge("failed", "Holding") : badge("succeeded", "Quiet");
  const count = [counted(onsets, "time"), fired && h("p.faint", time(fired))];
  return [named(name, reason), state, closes.join(", "), count, reflex.response && response(reflex.response)];
}

function guardCells({ name, tree, is_unit_wide, back, monitors, tripped }) {
  const reach = is_unit_wide ? "On its fallback" : `${counted(tripped, "run")} on the fallback`;
  const state = tripped ? badge("failed", reach) : badge("succeeded", "Armed");
  const watched = Object.entries(monitors).map(([label, words]) => h("div", label, " ", h("span.faint", words)));
  const scope = is_unit_wide ? `The whole unit, in ${tree}` : `Each run of ${tree}`;
  return [h("strong", name), state, scope, watched.length ? watched : "Only a failure trips it", WAYS_BACK[back]];
}

function budgetCells({ name, reason, left, limit, share_left, window }) {
  const meter = h("meter", { value: share_left, low: 0.2, optimum: 1, "aria-label": `What is left of ${name}` });
  return [named(name, reason), [h("strong", left), " ", meter], `${limit} in any ${window}`];
}

export function safeguards(_, { me }) {
  const holding = section("Holding now", holdingCard);
  const warnings = section("Did not work", (each) => failureCard(each, me), "Each stays here until a retry mends it, or an operator dismisses it.");
  const tripped = section("Tripped", (each) => switchCard(each, me));
  const [moreWarnings, moreTripped] = [h("p.faint"), h("p.faint")];
  const table = (...terms) => foldingTable("labelled", ...terms);
  const reflexes = table(["Reflex", "State", "Blocks", "Has fired", "Last response"], reflexCells, "This unit has no reflex.");
  const guards = table(["Switch", "State", "Covers", "Monitors", "Hands back"], guardCells, "This unit has no switch.");
  const budgets = table(["Budget", "Left", "Limit"], budgetCells, "This unit has no budget.");
  async function refresh() {
    const found = await data("safeguards");
    holding.show(found.reflexes.filter((reflex) => reflex.holds));
    warnings.show(found.warnings);
    fill(moreWarnings, found.warnings_left_out > 0 && [`And ${found.warnings_left_out.toLocaleString()} more, in `, h("a", { href: "#inbox" }, "the inbox"), "."]);
    tripped.show(found.switches);
    fill(moreTripped, found.switches_left_out > 0 && `And ${found.switches_left_out.toLocaleString()} more.`);
    reflexes.show(found.reflexes);
    guards.show(found.guards);
    budgets.show(found.budgets);
  }
  const part = (title, lead, { element }) => h("section", h("h2", title), h("p.faint", lead), element);
  const content = [
    heading("Safeguards"),
    holding.element,
    warnings.element,
    moreWarnings,
    tripped.element,
    moreTripped,
    part("Reflexes", "A reflex blocks calls while its condition holds, and lets go by itself.", reflexes),
    part("Monitors", "When a monitor objects, its switch gives control to a safe fallback.", guards),
    part("Budgets", "A call that is on its way, or in doubt, counts as spent.", budgets),
  ];
  return { title: "Safeguards", content, refresh };
}
