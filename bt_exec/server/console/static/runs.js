import { data } from "./api.js";
import { fill, h, sync } from "./dom.js";
import { dismissal, gistBadge, runStatus } from "./effects.js";
import { STATUSES, address, heading, pager, runLink, time } from "./parts.js";
import { foldingTable } from "./tables.js";

const MODES = ["none", "deterministic", "agent", "hybrid", "human"];

function cells({ run, started, came }) {
  return [
    runLink(run.id, run.key),
    runStatus(run, came),
    [
      h("p.came", gistBadge(run, came), " ", came.text),
      came.why && h("p.came.faint", { title: came.why }, came.why),
      came.dismissal && h("p.came.faint", dismissal(came)),
    ],
    run.tree,
    run.mode,
    time(started),
  ];
}

export function runs(values, { trees }) {
  const filtered = (change) => address("runs", { ...values, after: null, ...change });

  function filter(name, label, options) {
    const onchange = ({ target }) => (location.hash = filtered({ [name]: target.value }));
    const option = (value) => h("option", { value, selected: value === values[name] }, value);
    const any = h("option", { value: "" }, `Any ${name}`);
    return h("select", { "aria-label": label, onchange }, any, options.map(option));
  }

  function chip([status, { number, is_exact }]) {
    const attributes = { href: filtered({ status }), "aria-current": status === (values.status ?? "") && "true" };
    return h("a.chip", attributes, STATUSES[status] ?? "All", " ", h("span", number.toLocaleString(), !is_exact && "+"));
  }

  // The very key or id opens its run. Anything else lists the runs that match.
  async function onsubmit(event) {
    event.preventDefault();
    const name = wanted.value;
    const id = name && (await data("named", { name }).catch(() => null));
    location.hash = id ? address("run", { name: id }) : filtered({ find: name.trim() });
  }

  const about = { type: "search", maxlength: 1024, placeholder: "Key or id", "aria-label": "Key or id" };
  const wanted = h("input", { ...about, value: values.find });
  const finder = h("form.inline", { role: "search", onsubmit }, wanted, h("button.plain", "Find"));
  const chips = h("nav.chips", { "aria-label": "Status" });
  const columns = ["Run", "Status", "What came of it", "Tree", "Mode", "Started"];
  const list = foldingTable("runs", columns, cells, "No run here matches.");
  const reach = h("p.faint");
  const pages = pager("runs", values);

  async function refresh() {
    const { status, tree, mode, find, held_by, after } = values;
    const page = await data("runs", { status, tree, mode, find, held_by, after });
    const counts = Object.keys(STATUSES).map((name) => [name, page.counts[name] ?? { number: 0, is_exact: true }]);
    const number = counts.reduce((sum, [, count]) => sum + count.number, 0);
    const all = { number, is_exact: counts.every(([, count]) => count.is_exact) };
    const shown = counts.filter(([name, count]) => count.number || !count.is_exact || name === status);
    sync(chips, [["", all], ...shown], chip);
    list.show(page.items);
    pages.show(page.next);
    const mayMiss = !all.is_exact && page.next !== null;
    fill(reach, mayMiss && "Only so many runs are searched at a time. There may be more among the older ones.");
  }

  const narrowed = (name, ...words) =>
    values[name] && h("p", words, h("q", h("bdi", values[name])), ". ", h("a", { href: filtered({ [name]: null }) }, "Show all"));
  const tools = h("div.toolbar", chips, filter("tree", "Tree", trees), filter("mode", "Mode", MODES), finder);
  const content = [
    heading("Runs"),
    tools,
    narrowed("find", "Runs whose key has "),
    narrowed("held_by", "Runs that are held by the reflex "),
    list.element,
    reach,
    pages.element,
  ];
  return { title: "Runs", content, refresh };
}
