// A form for a JSON Schema. The server is the judge of what fits.
//
// Each control's `read` gives JSON text, or undefined if it was left empty. Text, because a
// JavaScript number would round what was typed. Its `draft` gives what it can start from again, as
// `place.from`: `typed` or `json` text, or the drafts of its `parts`. Its `blame` shows an error
// at the field that a path leads to, and says whether there is such a field.
import { kept, post } from "./api.js";
import { h } from "./dom.js";
import { showError } from "./errors.js";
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
const NO_FIELD = { element: false, draft: () => undefined, blame: () => false };

// With a `name`, what is typed is kept in this tab until `forget`, but for the secrets.
export function formFor(schema, label, { name, from, isRequired = true, isAnEdit = false } = {}) {
  const stored = name ? kept(`draft of ${name}`) : null;
  const place = { label, isRequired, isAnEdit, isWhole: true, named: schema.$defs ?? {}, from: stored?.get() ?? from };
  const { element, read, draft, blame, parts } = control(schema, place);
  if (stored && element) element.addEventListener("input", () => stored.set(draft() ?? {}));

  // Returns an error to throw, which tells of what has no field.
  function complain(complaints) {
    const unplaced = complaints.filter(({ path, text }) => !blame(path, text))
      .map(({ path, text }) => (path.length ? `${path.join(".")}: ${text}` : text));
    const isMarked = Boolean(element) && element.querySelector("[aria-invalid]") !== null;
    return new Error([isMarked && "That does not fit. See what is marked above.", ...unplaced].filter(Boolean).join(" "));
  }

  // `subject` names the `request` that the text answers, or the `tool` whose result it is.
  async function submit(subject, send) {
    const text = read() ?? "null";
    try {
      await send(text);
    } catch (refusal) {
      if (refusal.status !== 422) throw refusal;
      const error = complain(await post("console/data/complaints", { ...subject, text }).catch(() => []));
      throw error.message ? error : refusal;
    }
    stored?.forget();
  }

  // Of an object: the JSON text of those members that differ from what it was to start `from`.
  function readChanges() {
    const before = control(schema, { ...place, from }).parts;
    return objectOf([...parts].filter(([name, part]) => part.read() !== before.get(name).read()));
  }
  return { element, read: () => read() ?? "null", readChanges, complain, submit, forget: () => stored?.forget() };
}

export function reasonField(name, description) {
  const form = formFor({ type: "string", maxLength: 2000, description }, "Reason", { name, isRequired: false });
  return { ...form, text: () => JSON.parse(form.read()) ?? "" };
}

function control(given, place) {
  const schema = resolved(given, place.named);
  const made = controlOfItsKind(schema, place);
  return schema.writeOnly || schema.format === "password" ? { ...made, draft: () => undefined } : made;
}

function controlOfItsKind(schema, place) {
  const options = (schema.anyOf ?? schema.oneOf)?.map((option) => resolved(option, place.named));
  if (options) return union(schema, options, place);
  if (schema.type === "null") return { ...NO_FIELD, read: () => "null" };
  if ("const" in schema) return { ...NO_FIELD, read: () => JSON.stringify(schema.const) };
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

function holdsASecret(part, named, seen = new Set()) {
  if (typeof part !== "object" || part === null || seen.has(part)) return false;
  seen.add(part);
  const within = [...Object.values(part), typeof part.$ref === "string" && named[part.$ref.split("/").pop()]];
  return part.writeOnly === true || part.format === "password" || within.some((each) => holdsASecret(each, named, seen));
}

function union({ anyOf, oneOf, ...shared }, options, place) {
  const real = options.filter((option) => option.type !== "null");
  if (real.length < options.length) {
    const rest = real.length === 1 ? real[0] : { anyOf: real };
    const made = control({ ...rest, ...shared }, { ...place, isRequired: false });
    return { ...made, read: () => made.read() ?? (place.isRequired ? "null" : undefined) };
  }
  // This is how pydantic describes a Decimal, which is exact as a string.
  if (real.map((option) => option.type).join() === "number,string") {
    const made = number({ ...real[0], ...shared }, place);
    return { ...made, read: () => JSON.stringify(withNoExponent(made.read())) };
  }
  if (real.every((option) => option.properties)) return variants(real, place);
  return anyJson({ ...shared, anyOf: real }, place);
}

// A Decimal keeps its form, so 1e3 would be shown and sent as 1E+3.
function withNoExponent(text) {
  const [, sign, whole, fraction = "", exponent] = /^(-?)(\d+)(?:[.](\d+))?e([+-]?\d{1,3})$/i.exec(text ?? "") ?? [];
  if (!exponent) return text;
  const point = whole.length + Number(exponent);
  const digits = "0".repeat(Math.max(1 - point, 0)) + (whole + fraction).padEnd(point, "0");
  const [before, after] = [digits.slice(0, Math.max(point, 1)), digits.slice(Math.max(point, 1))];
  return `${sign}${before.replace(/^0+(?=\d)/, "")}${after && `.${after}`}`;
}

// A control of one `input`, whose text a draft keeps as `kind`.
function labelled(schema, place, input, kind, ...hints) {
  input.required = place.isRequired;
  input.value = place.from?.[kind] ?? "";
  const hasDefault = schema.default != null && schema.default !== "";
  const usual = hasDefault && `If left empty: ${JSON.stringify(schema.default)}.`;
  const hint = [schema.description, ...hints, usual].filter(Boolean).join(" ");
  const name = h("span", place.label, !place.isRequired && h("span.faint", " (optional)"));
  return {
    element: h("label.field", name, input, hint && h("small", hint)),
    read: () => input.value || undefined,
    draft: () => ({ [kind]: input.value }),
    blame: (path, words) => showError(input, path.length ? `${path.join(".")}: ${words}` : words),
  };
}

function choice(schema, options, place) {
  const select = h(
    "select",
    h("option", { value: "" }, "Choose…"),
    options.map(([words, value]) => h("option", { value: JSON.stringify(value) }, words)),
  );
  const made = labelled(schema, place, select, "json");
  if (select.selectedIndex < 0) select.value = "";
  return made;
}

function number(schema, place) {
  const isWhole = schema.type === "integer";
  const kind = isWhole ? "A whole number" : "A number such as 12.50";
  const title = isWhole ? "Give a whole number, in digits only." : "Give a number such as 12.50, with no commas or units.";
  const type = schema.writeOnly && "password";
  const input = h("input", { type, pattern: isWhole ? INTEGER : NUMBER, title, autocomplete: "off" });
  const bounds = Object.keys(BOUNDS).filter((name) => name in schema);
  const hint = [kind, ...bounds.map((name) => `${BOUNDS[name]} ${schema[name]}`)].join(", ");
  return labelled(schema, place, input, "typed", `${hint}.`);
}

function inLocalTime(text) {
  const moment = new Date(text);
  const shifted = new Date(moment - moment.getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? "" : shifted.toISOString().slice(0, 16);
}

function text(schema, place) {
  const type = schema.writeOnly ? "password" : INPUTS[schema.format];
  // A one-line input would drop the line breaks of what it starts from.
  const isProse = !type && !schema.format && (place.isWhole || place.from?.typed?.includes("\n"));
  const input = h(isProse ? "textarea" : "input", isProse ? { rows: 2 } : { type, autocomplete: "off" });
  if (place.isWhole && schema.maxLength) input.maxLength = schema.maxLength;
  const isMoment = type === "datetime-local";
  const hint = isMoment ? "In your time zone." : schema.format && !type && `Format: ${schema.format}.`;
  const from = isMoment && place.from?.typed ? { typed: inLocalTime(place.from.typed) } : place.from;
  function read() {
    if (input.value === "") return undefined;
    return JSON.stringify(isMoment ? new Date(input.value) : input.value);
  }
  return { ...labelled(schema, { ...place, from }, input, "typed", hint), read };
}

function anyJson(schema, place) {
  const input = h("textarea.code", { rows: 3, spellcheck: "false" });
  function judge() {
    try {
      JSON.parse(input.value || "null");
      input.setCustomValidity("");
    } catch {
      input.setCustomValidity("This is not JSON. Text goes in double quotes.");
    }
  }
  const made = labelled(schema, { ...place, isRequired: false }, input, "json", "As JSON.");
  input.addEventListener("input", judge);
  judge();
  return holdsASecret(schema, place.named) ? { ...made, draft: () => undefined } : made;
}

function objectOf(parts) {
  const given = parts.map(([name, part]) => [name, part.read()]).filter(([, value]) => value);
  return `{${given.map(([name, value]) => `${JSON.stringify(name)}:${value}`)}}`;
}

// An edit replaces a nested value whole, so a field that is left empty must say what it becomes.
function neverLeftOut(given, place) {
  const schema = resolved(given, place.named);
  const isNullable = schema.anyOf?.some(({ type }) => type === "null");
  const isText = schema.type === "string" && !schema.format && !schema.enum && !("const" in schema);
  const isNew = place.from === undefined && "default" in schema;
  const empty = !isNew && (isNullable || isText) ? (isNullable ? null : "") : schema.default;
  const made = control({ ...schema, default: empty }, place);
  return { ...made, read: () => made.read() ?? JSON.stringify(empty) };
}

function group(schema, place) {
  const parts = new Map(Object.entries(schema.properties).map(([name, part]) => {
    const label = part.title ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
    const isRequired = schema.required?.includes(name) ?? false;
    const inner = { label, isRequired, isAnEdit: place.isAnEdit, named: place.named, from: place.from?.parts?.[name] };
    const isSpeltOut = place.isAnEdit && !place.isWhole && !isRequired && !holdsASecret(part, place.named);
    return [name, (isSpeltOut ? neverLeftOut : control)(part, inner)];
  }));
  const controls = [...parts.values()].map((part) => part.element);
  const element = place.isWhole ? h("div.stack", controls) : h("fieldset", h("legend", place.label), controls);
  return {
    element,
    parts,
    read: () => objectOf([...parts]),
    draft: () => ({ parts: Object.fromEntries([...parts].map(([name, part]) => [name, part.draft()])) }),
    blame: ([name, ...path], words) => parts.get(name)?.blame(path, words) || (!place.isWhole && showError(element, words)),
  };
}

function list(schema, place) {
  const [items, rows] = [new Set(), h("div.stack")];
  const changed = () => rows.dispatchEvent(new Event("input", { bubbles: true }));
  function add(from) {
    const item = control(schema.items, { label: "Item", isRequired: true, isAnEdit: place.isAnEdit, named: place.named, from });
    function remove() {
      items.delete(item);
      row.remove();
      changed();
    }
    const row = h("div.item", item.element, button("plain", "Remove", remove));
    items.add(item);
    rows.append(row);
    changed();
  }
  if (Array.isArray(place.from?.parts)) place.from.parts.forEach((from) => add(from));
  const element = h("fieldset", h("legend", place.label), rows, button("plain", "Add an item", () => add()));
  return {
    element,
    read: () => `[${[...items].map((item) => item.read() ?? "null")}]`,
    draft: () => ({ parts: [...items].map((item) => item.draft()) }),
    blame: ([index, ...path], words) => [...items][index]?.blame(path, words) || showError(element, words),
  };
}

// Built only when asked for, since a type may contain itself.
function optional(schema, place, build) {
  let inner = null;
  const holder = h("div");
  function oninput() {
    inner = box.checked ? build(schema, place) : null;
    holder.replaceChildren(inner?.element ?? "");
  }
  const box = h("input", { type: "checkbox", checked: Boolean(place.from?.parts), oninput });
  oninput();
  return {
    element: h("div.stack", h("label.check", box, `Give ${place.label}`), holder),
    read: () => inner?.read(),
    draft: () => inner?.draft(),
    blame: (path, words) => inner?.blame(path, words) || showError(box, words),
  };
}

function variants(options, place) {
  let inner = null;
  const holder = h("div");
  const fits = ({ properties }, parts) =>
    Object.entries(parts).every(([name, part]) => name in properties && [undefined, part?.typed].includes(properties[name].const));
  const first = place.from?.kind ?? (place.from?.parts && options.findIndex((option) => fits(option, place.from.parts)));
  const kinds = choice({}, options.map((option, number) => [option.title, number]), { ...place, from: { json: `${first}` } });
  function build(from) {
    const option = options[kinds.read()];
    inner = option && group(option, { ...place, label: option.title, from });
    holder.replaceChildren(inner?.element ?? "");
  }
  kinds.element.addEventListener("input", () => build());
  build(place.from);
  // A path first names its variant, by its class or its tag. Those that were not chosen complain too.
  function blame([name, ...path], words) {
    if (!inner || name === undefined) return kinds.blame([], words);
    const { title, properties } = options[kinds.read()];
    const isChosen = `${name}`.split(/\W+/).includes(title) || Object.values(properties).some((part) => part.const === name);
    return !isChosen || inner.blame(path, words);
  }
  const draft = () => inner && { ...inner.draft(), kind: kinds.read() };
  return { element: h("div.stack", kinds.element, holder), read: () => inner?.read(), draft, blame };
}
