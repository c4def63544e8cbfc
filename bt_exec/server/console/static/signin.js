import { actionForm } from "./acting.js";
import { get, token } from "./api.js";
import { h } from "./dom.js";

export function signIn(note, then) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  async function send() {
    const typed = input.value.trim();
    // A header can carry only this much, and no token has more.
    if (!/^[!-~]+$/.test(typed)) throw new Error("That token is not known.");
    try {
      const me = await get("me", typed);
      if (me.rights.length === 0) throw new Error(`${me.name} has no role here, and no right to read.`);
    } catch (error) {
      throw error.status === 401 ? new Error("That token is not known.") : error;
    }
    // Not before, or the pages would start to load with a token that may be refused.
    token.set(typed);
    then();
  }
  const hint = h("small", "Whoever runs this service gives you one. It is kept until you close this tab.");
  const content = [
    h("h1", h("img", { src: "static/icon.svg", alt: "" }), "Sign in to bt-exec"),
    note && h("p", note),
    h("label.field", h("span", "Your token"), input, hint),
  ];
  return h("main.signin.sheet", actionForm({ content, buttons: h("button.primary", "Sign in"), send }));
}
