// One run: what it waits for, its live tree and story, its replay, and the operator's controls.
import { confirming } from "./acting.js";
import { data, get, path, post } from "./api.js";
import { doubtCard, mayOperate, needsAnOperator, requestCard, switchCard } from "./cards.js";
import { fill, h, sync } from "./dom.js";
import { address, button, section, statement, statusBadge, time, timeInUtc } from "./parts.js";
import { heldCard } from "./restore.js";

const ENDED = ["succeeded", "failed", "cancelled"];
const RECORDED = "Done, and recorded in your name.";
const isLive = (run) => !ENDED.includes(run.status);
const CONTROLS = {
  suspend: {
    verb: "Suspend",
    applies: (run, isHeld) => isLive(run) && !isHeld,
    effect: "It sends nothing until someone resumes it. Calls that are on their way still land.",
  },
  resume: { verb: "Resume", applies: (run, isHeld) => isLive(run) && isHeld, effect: "It goes on where it was." },
  retry: {
    verb: "Retry",
    applies: (run) => run.status === "failed",
    effect: "It goes on from the step that failed, and repeats no call that stands.",
  },
  migrate: {
    verb: "Migrate",
    applies: (run) => run.status === "parked",
    effect: "The migrations that the new code declares are applied. If it then fits, it goes on.",
  },
  cancel: {
    verb: "Cancel",
    kind: "danger",
    applies: isLive,
    effect: "It stops for good, and undoes what it can. What cannot be undone stays done.",
  },
};

export function run(values, { me }) {
  const head = h("div");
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
  let [name, shownAt] = [values.name ?? "", null];
  async function refresh() {
    const found = await data("run", { name });
    name = found.run.id;
    sync(head, [[found.run, found.started, found.is_held]], (about) => header(...about, me));
    for (const [kind, list] of Object.entries(lists)) list.show(found[kind]);
    below.hidden = false;
    if (found.position !== shownAt) await view.show(name);
    shownAt = found.position;
  }

  const tabs = h("nav.tabs", { "aria-label": "View" }, tab("Live"), tab("Replay", "replay"), h("small", "Times below are in UTC"));
  const below = h("div", { hidden: true }, tabs, view.element);
  const content = [head, Object.values(lists).map((list) => list.element), below];
  return { title: "Run", tab: "runs", content, refresh, close: view.close };
}

function header(run, started, isHeld, me) {
  const name = () => h("bdi", run.key ?? run.id);
  // Only the unit knows of a hand-over, so the statement is asked for after it has refused.
  function askIfHandedOver(refusal) {
    if (refusal.reason === "handed_over") {
      document.querySelector("dialog")?.close();
      confirming({
        title: [name(), " was handed to a person"],
        content: [
          h("p", "Its fallback passed the job on, and that cannot be undone. ",
            h("strong", "If they have done it, or go on to, a retry does it twice.")),
          statement("I have asked them. They have not acted, and will not."),
        ],
        verb: "Retry all the same",
        kind: "danger",
        send: () => post(path`runs/${run.id}/retry`, { not_acted: true }),
        done: RECORDED,
      });
    }
    throw refusal;
  }
  function control([action, { verb, kind, effect }]) {
    const ask = () =>
      confirming({
        title: [verb, " ", name(), "?"],
        content: h("p", effect),
        verb: `${verb} the run`,
        kind,
        send: () => post(path`runs/${run.id}/${action}`).catch(askIfHandedOver),
        done: RECORDED,
      });
    return button("plain", `${verb}…`, ask);
  }
  const controls = Object.entries(CONTROLS).filter(([, each]) => each.applies(run, isHeld));
  const verbs = `${controls.map(([action]) => action).join(" or ")} it`;
  const facts = [`Run ${run.id} of ${run.tree}`, run.mode && `, in mode ${run.mode}`, started && [", started ", time(started)]];
  return h(
    "header.heading.with-controls",
    h("div", h("h1", name(), " ", statusBadge(run.status)), h("p.faint", facts), run.reason && h("p.reason", run.reason)),
    mayOperate(me)
      ? h("div.buttons", controls.map(control))
      : controls.length > 0 && h("small", needsAnOperator(me, verbs)),
  );
}

function live() {
  const picture = h("div.picture", { tabindex: 0, role: "group", "aria-label": "The tree" });
  const story = h("ol.story", { tabindex: 0, "aria-label": "What has happened" });
  const line = ({ time, text }) => h(time ? "li" : "li.now", timeInUtc(time) ?? h("span", "Now"), h("span", text));

  function draw({ svg, text, problem }) {
    if (!svg) return fill(picture, h("p.faint", problem), h("pre", text));
    // The server has drawn it, and escaped all that came from users.
    fill(picture, new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
    const busy = [...picture.querySelectorAll(".node:is(.running, .in_doubt)")].at(-1);
    if (busy) keepInView(busy, picture);
  }

  async function show(id) {
    const [tree, lines] = await Promise.all([data(path`runs/${id}/tree`), get(path`runs/${id}/explanation`)]);
    const wasAtTheEnd = story.scrollTop + story.clientHeight >= story.scrollHeight - 4;
    draw(tree);
    sync(story, lines, line);
    if (wasAtTheEnd) story.scrollTop = story.scrollHeight;
  }
  return { element: h("div.sheet.live", picture, story), show };
}

function keepInView(node, pane) {
  const [box, view] = [node, pane].map((element) => element.getBoundingClientRect());
  if (box.top < view.top || box.bottom > view.bottom) pane.scrollTop += box.top - view.top - view.height / 2;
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

  async function show(id) {
    if (!viewer) return load(id);
    const again = () => load(id).catch((error) => fill(newer, error.message));
    fill(newer, "The run has moved on. ", button("plain", "Load the new steps", again)).hidden = false;
  }
  return { element: h("div.stack", newer, h("div.sheet", stage)), show, close: () => viewer?.close() };
}
