// Builds the page. All text passes through `h`, which never reads it as markup.
import { settling } from "./clicks.js";

// Characters that would hide or reorder text. Line breaks and the joiners of some scripts stay.
const UNSEEN = /(?![\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const spelled = (character) => `\\u${character.codePointAt(0).toString(16).padStart(4, "0")}`;

// `name` is a tag and its classes, as in "p.faint". Children that are false or null are left out.
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const kept = children.flat(Infinity).filter((child) => child !== false && child != null);
  element.replaceChildren(
    ...kept.map((child) => (child instanceof Node ? child : `${child}`.replace(UNSEEN, spelled))),
  );
  return element;
}

const sources = new WeakMap();

// What last had the focus on the page itself. A dialog only borrows it.
let focused = null;
document.addEventListener("focusin", ({ target }) => target.closest("dialog") || (focused = target));
document.addEventListener("pointerdown", ({ target }) => target.closest("dialog") || focused?.contains(target) || (focused = null));
export const refocus = () => focused?.isConnected && focused.focus();

const CARD = ".entry, .card, .receipt";

// To a card and never to its button, so that a key which is pressed twice does nothing to the next.
function handOnTheFocus(gone, parent, before) {
  const isAfter = (card) => parent.compareDocumentPosition(card) & Node.DOCUMENT_POSITION_FOLLOWING;
  const cards = [...document.querySelectorAll("main :is(.entry, .card)")].filter((card) => !card.parentElement.closest(CARD));
  const next = before ? before.nextElementSibling : parent.firstElementChild;
  const heir = next ?? parent.closest(CARD) ?? before ?? cards.find(isAfter) ?? cards.at(-1) ?? document.querySelector("main h1");
  if (!heir) return;
  // Once the list has been brought up to date.
  queueMicrotask(() => {
    if (gone.matches(".entry")) heir.dispatchEvent(new CustomEvent("inherit", { detail: gone }));
    if (gone.matches(".entry, .card")) settling(document.querySelector("main"));
    focused = heir.querySelector(":scope > summary") ?? heir;
    if (focused === heir) heir.tabIndex = -1;
    // A card that is only drawn anew must not pull the page back to itself.
    if (heir.isConnected) focused.focus({ preventScroll: !gone.matches(".entry") });
    else if (parent.isConnected) handOnTheFocus(gone, parent, null);
  });
}

// Shows an element for each item. One whose item is unchanged stays, with its focus and its input.
export function sync(parent, items, render) {
  const old = new Map([...parent.children].map((child) => [sources.get(child), child]));
  const wanted = items.map((item) => {
    const source = JSON.stringify(item);
    const element = old.get(source) ?? render(item);
    old.delete(source);
    sources.set(element, source);
    return element;
  });
  const kept = new Set(wanted);
  const gone = [...parent.children].find((child) => !kept.has(child) && child.matches(CARD) && child.contains(focused));
  let before = gone;
  while (before && !kept.has(before)) before = before.previousElementSibling;
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  wanted.forEach((element, place) => {
    if (parent.children[place] !== element) parent.insertBefore(element, parent.children[place] ?? null);
  });
  if (gone && parent.isConnected) handOnTheFocus(gone, parent, before);
}
