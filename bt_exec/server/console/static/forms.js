// A form for a JSON Schema. The server is the judge of what fits.
//
// Each control's `read` gives JSON text, or undefined if it was left empty. Text, because a
// JavaScript number would round what was typed.
import { h } from "./dom.js";
import { button } from "./parts.js";

const NUMBER = "-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][+\\-]?[0-9]+)?";
const INTEGER = "-?(0|[1-9][0-9]*)";
const INPUTS = { date: "date", "date-time": "datetime-local", time: "time", password: "password" };
const BOUNDS = {
  minimum: "at least",
  exclusiveMinimum: "above",
  maximum: "at most",
  exclusiveMaximum: "below",
};

export function formFor(schema, label) {
  const { element, read } = control(schema, { label, isRequired: true, isWhole: true, named: schema.$defs ?? {} });
  return { element, read: () => read() ?? "null" };
}

function control(given, place) {
  const schema = resolved(given, place.named);
  const options = (schema.anyOf ?? schema.oneOf)?.map((option) => resolved(option, place.named));
  if (options) return union(schema, options, place);
  if (schema.type === "null") return { element: false, read: () => "null" };
  if ("const" in schema) return { element: false, read: () => JSON.stringify(schema.const) };
  if (schema.enum) return choice(schema, schema.enum.map((value) => [`${value}`, value]), place);
  if (schema.type === "boolean") return choice(schema, [["Yes", true], ["No", false]], place);
  if (schema.type === "integer" || schema.type === "number") return number(schema, place);
  if (schema.type === "string") return text(schema, place);
  if (schema.properties) return place.isRequired ? group(schema, place) : optional(schema, place, group);
  if (schema.items && !schema.prefixItems) {
    return place.isRequired ? list(schema, place) : optional(schema, place, list);
  }
  return anyJson(schema, place);
}

function resolved({ $ref, ...rest }, named) {
  return $ref ? { ...named[$ref.split("/").pop()], ...rest } : rest;
}

function union({ anyOf, oneOf, ...shared }, options, place) {
  const real = options.filter((option) => option.type !== "null");
  if (real.length < options.length) {
    const rest = real.length === 1 ? real[0] : { anyOf: real };
    const { element, read } = control({ ...rest, ...shared }, { ...place, isRequired: false });
    return { element, read: () => read() ?? (place.isRequired ? "null" : undefined) };
  }
  // This is how pydantic describes a Decimal, which is exact as a string.
  if (real.map((option) => option.type).join() === "number,string") {
    const { element, read } = number({ ...real[0], ...shared }, place);
    return { element, read: () => JSON.stringify(read()) };
  }
  if (real.every((option) => option.properties)) return variants(real, place);
  return anyJson(shared, place);
}

function labelled(schema, place, input, ...hints) {
  input.required = place.isRequired;
  const hasDefault = schema.default != null && schema.default !== "";
  const usual = hasDefault && `If left empty: ${JSON.stringify(schema.default)}.`;
  const hint = [schema.description, ...hints, usual].filter(Boolean).join(" ");
  const name = h("span", place.label, !place.isRequired && h("span.faint", " (optional)"));
  return h("label.field", name, input, hint && h("small", hint));
}

function choice(schema, options, place) {
  const select = h(
    "select",
    h("option", { value: "" }, "Choose…"),
    options.map(([words, value]) => h("option", { value: JSON.stringify(value) }, words)),
  );
  return { element: labelled(schema, place, select), read: () => select.value || undefined };
}

function number(schema, place) {
  const isWhole = schema.type === "integer";
  const kind = isWhole ? "A whole number" : "A number such as 12.50";
  const input = h("input", { pattern: isWhole ? INTEGER : NUMBER, title: kind, autocomplete: "off" });
  const bounds = Object.keys(BOUNDS).filter((name) => name in schema);
  const hint = [kind, ...bounds.map((name) => `${BOUNDS[name]} ${schema[name]}`)].join(", ");
  return { element: labelled(schema, place, input, `${hint}.`), read: () => input.value || undefined };
}

function text(schema, place) {
  const type = INPUTS[schema.format];
  const isProse = place.isWhole && !schema.format;
  const input = isProse ? h("textarea", { rows: 3 }) : h("input", { type, autocomplete: "off" });
  const isMoment = schema.format === "date-time";
  const hint = isMoment ? "In your time zone." : schema.format && !type && `Format: ${schema.format}.`;
  function read() {
    if (input.value === "") return undefined;
    return JSON.stringify(isMoment ? new Date(input.value) : input.value);
  }
  return { element: labelled(schema, place, input, hint), read };
}

function anyJson(schema, place) {
  const input = h("textarea.code", { rows: 3, spellcheck: "false" });
  input.addEventListener("input", () => {
    try {
      JSON.parse(input.value || "null");
      input.setCustomValidity("");
    } catch {
      input.setCustomValidity("This is not JSON. Text goes in double quotes.");
    }
  });
  const element = labelled(schema, { ...place, isRequired: false }, input, "As JSON.");
  return { element, read: () => input.value || undefined };
}

function group(schema, place) {
  const parts = Object.entries(schema.properties).map(([name, part]) => {
    const label = part.title ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
    const isRequired = schema.required?.includes(name) ?? false;
    return [name, control(part, { label, isRequired, named: place.named })];
  });
  function read() {
    const given = parts.map(([name, part]) => [name, part.read()]).filter(([, value]) => value);
    return `{${given.map(([name, value]) => `${JSON.stringify(name)}:${value}`)}}`;
  }
  const controls = parts.map(([, part]) => part.element);
  return { element: place.isWhole ? h("div.stack", controls) : h("fieldset", h("legend", place.label), controls), read };
}

function list(schema, place) {
  const [items, rows] = [new Set(), h("div.stack")];
  function add() {
    const item = control(schema.items, { label: "Item", isRequired: true, named: place.named });
    const remove = () => items.delete(item) && row.remove();
    const row = h("div.item", item.element, button("plain", "Remove", remove));
    items.add(item);
    rows.append(row);
  }
  const element = h("fieldset", h("legend", place.label), rows, button("plain", "Add an item", add));
  return { element, read: () => `[${[...items].map((item) => item.read() ?? "null")}]` };
}

// Built only when asked for, since a type may contain itself.
function optional(schema, place, build) {
  let inner = null;
  const holder = h("div");
  function onchange({ target }) {
    inner = target.checked ? build(schema, place) : null;
    holder.replaceChildren(inner?.element ?? "");
  }
  const toggle = h("label.check", h("input", { type: "checkbox", onchange }), `Give ${place.label}`);
  return { element: h("div.stack", toggle, holder), read: () => inner?.read() };
}

function variants(options, place) {
  let inner = null;
  const holder = h("div");
  const kinds = choice({}, options.map((option, number) => [option.title, number]), place);
  kinds.element.addEventListener("change", () => {
    const option = options[kinds.read()];
    inner = option && group(option, { ...place, label: option.title });
    holder.replaceChildren(inner?.element ?? "");
  });
  return { element: h("div.stack", kinds.element, holder), read: () => inner?.read() };
}
