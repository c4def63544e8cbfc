// Talks to the server. The token stays in this tab and goes only in a header, never in a cookie,
// so no other site's page can make the browser send it.

const ROOT = new URL("../../", import.meta.url);
const STORED_AS = `bt-exec token for ${ROOT.pathname}`;
const KEPT_AS = `bt-exec keeps for ${ROOT.pathname} `;
const PATIENCE_MS = 60_000;

export const token = {
  get: () => sessionStorage.getItem(STORED_AS),
  set: (text) => sessionStorage.setItem(STORED_AS, text),
  // With it goes all that was kept for its holder.
  forget() {
    for (const key of Object.keys(sessionStorage)) if (key === STORED_AS || key.startsWith(KEPT_AS)) sessionStorage.removeItem(key);
    unstored.clear();
  },
};

// What a full storage has refused is kept until the page is loaded again.
const unstored = new Map();

// A value that this tab keeps until its holder signs out.
export function kept(name) {
  const key = KEPT_AS + name;
  function forget() {
    unstored.delete(key);
    sessionStorage.removeItem(key);
  }
  function set(value) {
    forget();
    try {
      if (token.get()) sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      unstored.set(key, value);
    }
  }
  return { get: () => unstored.get(key) ?? JSON.parse(sessionStorage.getItem(key)), set, forget };
}

// With no `status`, the server did not answer.
export class Refusal extends Error {
  constructor(status, detail, reason) {
    super(/[.?]$/.test(detail) ? detail : `${detail}.`);
    this.status = status;
    this.reason = reason;
  }
}

// A template for paths, whose values are escaped.
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const given = pairs.filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const get = (address, bearer) => ask("GET", address, "The server does not answer", undefined, bearer);
export const data = (address, values = {}) => get(`console/data/${address}${query(values)}`);

// `body` may be JSON text already, which keeps every digit of a number that was typed.
export function post(address, body) {
  const silence = "The server did not answer. See Activity for whether it was recorded";
  return ask("POST", address, silence, typeof body === "object" ? JSON.stringify(body) : body);
}

async function ask(method, address, silence, body, bearer = token.get()) {
  // A page may be half way through a refresh when its reader signs out.
  if (bearer === null) throw new Refusal(401, "Sign in first");
  const headers = { Authorization: `Bearer ${bearer}`, "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(new URL(address, ROOT), { method, headers, body, signal }).catch(() => {
    throw new Refusal(null, silence);
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer !== undefined) return answer;
  throw new Refusal(response.status, answer?.detail ?? `The server answered ${response.status}`, answer?.reason);
}
