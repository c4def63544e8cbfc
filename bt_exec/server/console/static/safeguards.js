import { data } from "./api.js";
import { switchCard } from "./cards.js";
import { fill, h } from "./dom.js";
import { badge, counted, heading, section, table } from "./parts.js";

const WAYS_BACK = { never: "Never", rearm: "When re-armed", dwell: "By itself, after a calm spell" };

function reflexCells({ name, holds, closes, onsets, error, tripped_by }) {
  const kept = tripped_by.length > 0 && "A signal that failed holds it. See the inbox.";
  const note = (error && `Its check failed, which counts as unsafe: ${error}`) || kept;
  const state = holds ? badge("failed", "Holding") : badge("succeeded", "Quiet");
  return [h("strong", name), state, closes.join(", "), counted(onsets, "time"), note];
}

function guardCells({ name, tree, is_unit_wide, back, monitors, tripped }) {
  const reach = is_unit_wide ? "On its fallback" : `${counted(tripped, "run")} on the fallback`;
  const state = tripped ? badge("failed", reach) : badge("succeeded", "Armed");
  const watched = Object.entries(monitors).map(([label, words]) => h("div", label, " ", h("span.faint", words)));
  const scope = is_unit_wide ? `The whole unit, in ${tree}` : `Each run of ${tree}`;
  return [h("strong", name), state, scope, watched.length ? watched : "Only a failure trips it", WAYS_BACK[back]];
}

export function safeguards(_, { me }) {
  const tripped = section("Tripped", (each) => switchCard(each, me));
  const more = h("p.faint");
  const reflexes = table(["Reflex", "State", "Blocks", "Has fired", "Note"], reflexCells, "This unit has no reflex.");
  const guards = table(["Switch", "State", "Covers", "Monitors", "Hands back"], guardCells, "This unit has no switch.");
  async function refresh() {
    const found = await data("safeguards");
    tripped.show(found.switches);
    fill(more, found.switches_left_out > 0 && `And ${found.switches_left_out.toLocaleString()} more.`);
    reflexes.show(found.reflexes);
    guards.show(found.guards);
  }
  const part = (title, lead, { element }) => h("section", h("h2", title), h("p.faint", lead), element);
  const content = [
    heading("Safeguards"),
    tripped.element,
    more,
    part("Reflexes", "A reflex blocks calls while its condition holds, and lets go by itself.", reflexes),
    part("Monitors", "When a monitor objects, its switch gives control to a safe fallback.", guards),
  ];
  return { title: "Safeguards", content, refresh };
}
