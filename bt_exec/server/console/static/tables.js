import { h } from "./dom.js";
import { table } from "./parts.js";

// A table whose rows become small cards on a phone. `name` is its class, for the layout of those.
export function foldingTable(name, columns, cells, whenEmpty) {
  const labelled = (item) => cells(item).map((cell, place) => h("div", { "data-label": columns[place] }, cell));
  const made = table(columns, labelled, whenEmpty);
  made.element.classList.add("folding", name);
  return made;
}
