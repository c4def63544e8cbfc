// One run: what has come of it, what it waits for, its live tree and story, and its replay.
import { data, path } from "./api.js";
import { doubtCard } from "./cards.js";
import { requestCard } from "./requests.js";
import { controls } from "./controls.js";
import { fill, h, sync } from "./dom.js";
import { callsMade, dismissal, gistBadge, hasEnded, upshot, runStatus } from "./effects.js";
import { address, button, section, time } from "./parts.js";
import { heldCard } from "./restore.js";
import { live } from "./story.js";
import { switchCard } from "./switches.js";

export function run(values, { me }) {
  const [head, done, upshots] = [h("div"), h("div.absent-if-empty"), h("div.upshots", { role: "status" })];
  const lists = {
    requests: section("", (request) => requestCard(request, me)),
    doubts: section("", (doubt) => doubtCard(doubt, me)),
    held: section("", (held) => heldCard(held, me)),
    switches: section("", (each) => switchCard(each, me)),
  };
  const view = values.view === "replay" ? replay() : live();
  const tab = (text, name) =>
    h("a", { href: address("run", { ...values, view: name }), "aria-current": name === values.view && "page" }, text);

  // A key may come to mean a later run, but this page stays with the one that it found.
  const name = values.name ?? values.id ?? "";
  let [id, shownAt, outcome] = [null, null, null];

  function acted(inWords) {
    outcome = inWords;
    sync(upshots, []);
  }

  async function refresh() {
    // Only what is read after an action can tell what came of it.
    const awaited = outcome;
    id ??= await data("named", { name });
    if (!id) return sync(head, [name], missing);
    const found = await data("run", { name: id });
    const { run, started, is_held, is_ending, came, calls } = found;
    sync(head, [{ run, started, is_held, is_ending, came }], (about) => header(about, me, acted));
    sync(done, calls.length || came.text ? [{ run, came, calls }] : [], effects);
    if (awaited && awaited === outcome) {
      sync(upshots, [awaited(found)], ([tone, title, text]) => upshot({ tone, title, text }, () => acted(null)));
    }
    for (const [kind, list] of Object.entries(lists)) list.show(found[kind]);
    below.hidden = false;
    if (found.position !== shownAt) await view.show(found);
    shownAt = found.position;
  }

  const tabs = h("nav.tabs", { "aria-label": "View" }, tab("Live"), tab("Replay", "replay"), h("small", "Times below are in UTC"));
  const below = h("div", { hidden: true }, tabs, view.element);
  const content = [head, upshots, Object.values(lists).map((list) => list.element), done, below];
  return { title: "Run", tab: "runs", content, refresh, close: view.close };
}

function missing(name) {
  const link = h("a", { href: address("runs", { find: name.trim() }) }, "Look for keys like it");
  return h("header.heading", h("h1", "No such run"), h("p", "No run has the key or id ", h("q", h("bdi", name)), ", or it has been pruned. ", link));
}

function header(about, me, acted) {
  const { run, started, came } = about;
  const facts = [`Run ${run.id} of ${run.tree}`, run.mode && `, in mode ${run.mode}`, started && [", started ", time(started)]];
  const activity = h("a", { href: address("activity", { run: run.id }) }, "Who did what");
  return h(
    "header.heading.with-controls",
    h(
      "div",
      h("h1", h("bdi", run.key ?? run.id), " ", runStatus(run, came), " ", gistBadge(run, came)),
      h("p.faint", facts, ". ", activity),
      came.why && h("p.reason", came.why),
      came.dismissal && h("p.reason", dismissal(came)),
    ),
    controls(about, me, acted),
  );
}

function effects({ run, came, calls }) {
  const title = hasEnded(run) ? "What came of it" : "What it has done so far";
  return h("section.sheet.effects", h("h2", title), callsMade(calls), !calls.length && h("p", came.text));
}

// It is costly to make and would jump under its reader, so it is loaded again only when asked.
function replay() {
  let viewer = null;
  const stage = h("div.replay", h("p.empty", "Loading…"));
  const newer = h("p.faint", { hidden: true });

  async function load(id) {
    const at = viewer?.at() ?? 0;
    const found = await data(path`runs/${id}/replay`);
    viewer?.close();
    viewer = btViewer(stage, found);
    viewer.go(at);
    newer.hidden = true;
  }

  async function show({ run: { id } }) {
    if (!viewer) return load(id);
    const again = () => load(id).catch((error) => fill(newer, error.message));
    fill(newer, "The run has moved on. ", button("plain", "Load the new steps", again)).hidden = false;
  }
  return { element: h("div.stack", newer, h("div.sheet", stage)), show, close: () => viewer?.close() };
}
