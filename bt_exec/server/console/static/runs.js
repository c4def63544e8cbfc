import { data } from "./api.js";
import { h, sync } from "./dom.js";
import { STATUSES, address, heading, pager, runLink, statusBadge, table, time } from "./parts.js";

const MODES = ["none", "deterministic", "agent", "hybrid", "human"];

export function runs(values, { trees }) {
  const filtered = (change) => address("runs", { ...values, after: null, ...change });

  function filter(name, label, options) {
    const onchange = ({ target }) => (location.hash = filtered({ [name]: target.value }));
    const option = (value) => h("option", { value, selected: value === values[name] }, value);
    const any = h("option", { value: "" }, `Any ${name}`);
    return h("select", { "aria-label": label, onchange }, any, options.map(option));
  }

  function chip([status, count]) {
    const attributes = { href: filtered({ status }), "aria-current": status === (values.status ?? "") && "true" };
    return h("a.chip", attributes, STATUSES[status] ?? "All", " ", h("span", count.toLocaleString()));
  }

  function onsubmit(event) {
    event.preventDefault();
    location.hash = address("run", { name: wanted.value });
  }

  const wanted = h("input", { type: "search", required: true, placeholder: "Key or id", "aria-label": "Key or id" });
  const finder = h("form.inline", { role: "search", onsubmit }, wanted, h("button.plain", "Open"));
  const chips = h("nav.chips", { "aria-label": "Status" });
  const list = table(
    ["Run", "Status", "Tree", "Mode", "Started", "Note"],
    ({ run, started }) => [
      runLink(run.id, run.key), statusBadge(run.status), run.tree, run.mode, time(started),
      h("span.note", { title: run.reason }, run.reason),
    ],
    "No run here matches.",
  );
  const pages = pager("runs", values);

  async function refresh(summary) {
    const { status, tree, mode, after } = values;
    const page = await data("runs", { status, tree, mode, after });
    const counts = Object.keys(STATUSES).map((name) => [name, summary.runs[name] ?? 0]);
    const all = ["", counts.reduce((sum, [, count]) => sum + count, 0)];
    sync(chips, [all, ...counts.filter(([name, count]) => count || name === status)], chip);
    list.show(page.items);
    pages.show(page.next);
  }

  const tools = h("div.toolbar", chips, filter("tree", "Tree", trees), filter("mode", "Mode", MODES), finder);
  return { title: "Runs", content: [heading("Runs"), tools, list.element, pages.element], refresh };
}
