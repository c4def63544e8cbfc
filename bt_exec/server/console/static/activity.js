import { data } from "./api.js";
import { h } from "./dom.js";
import { address, badge, heading, pager, runLink, time } from "./parts.js";
import { foldingTable } from "./tables.js";

const TURNED_AWAY = "The server turned it away, so it is not in the ledger, and is listed only until a restart.";

function sequel({ seq, refusal, sequel }) {
  if (refusal) return [badge("failed", "Refused"), " ", refusal, seq === null && h("small", " ", TURNED_AWAY)];
  return sequel && h(`p.sequel.${sequel.ending}`, sequel.ending === "void" && [badge("cancelled", "Void"), " "], sequel.text);
}

export function activity(values) {
  const filtered = (change) => address("activity", { ...values, after: null, ...change });
  const isFiltered = Boolean(values.by || values.run);
  const list = foldingTable(
    "actions",
    ["When", "Who", "Run", "What", "What came of it"],
    (action) => [
      time(action.time),
      h("a", { href: filtered({ by: action.by }), title: "Only this person" }, h("bdi", action.by)),
      action.run && runLink(action.run, action.run_key),
      [action.text, action.reason && h("blockquote", action.reason)],
      sequel(action),
    ],
    isFiltered ? "Nothing here matches." : "Nobody has done anything yet.",
  );

  const box = (label, value) => h("input", { type: "search", placeholder: label, "aria-label": label, value });
  const [person, run] = [box("Person", values.by), box("Run", values.run)];
  function onsubmit(event) {
    event.preventDefault();
    location.hash = filtered({ by: person.value.trim(), run: run.value.trim() });
  }
  const tools = h(
    "div.toolbar",
    h("form.inline", { role: "search", onsubmit }, person, run, h("button.plain", "Filter")),
    isFiltered && h("a", { href: address("activity") }, "Show all"),
  );

  const pages = pager("activity", values);
  async function refresh() {
    const page = await data("activity", { by: values.by, run: values.run, after: values.after });
    list.show(page.items);
    pages.show(page.next);
  }
  const lead = "What people have done or tried: here, through the API, or at the command line.";
  return { title: "Activity", content: [heading("Activity", lead), tools, list.element, pages.element], refresh };
}
