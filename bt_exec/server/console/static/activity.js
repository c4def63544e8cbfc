import { data } from "./api.js";
import { h } from "./dom.js";
import { badge, heading, pager, runLink, table, time } from "./parts.js";

export function activity(values) {
  const list = table(
    ["When", "Who", "Run", "What"],
    (action) => [
      time(action.time),
      h("strong", action.by),
      action.run && runLink(action.run, action.run_key),
      [action.text, action.refusal && h("div", badge("failed", "Refused"), " ", action.refusal)],
    ],
    "Nobody has done anything yet.",
  );
  const pages = pager("activity", values);
  async function refresh() {
    const page = await data("activity", { after: values.after });
    list.show(page.items);
    pages.show(page.next);
  }
  const lead = "What people have done, from the ledger: here, through the API, or at the command line.";
  return { title: "Activity", content: [heading("Activity", lead), list.element, pages.element], refresh };
}
