import { actionForm } from "./acting.js";
import { get, token } from "./api.js";
import { h } from "./dom.js";

export function signIn(note, then) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  async function send() {
    // A header can carry only this much, and no token has more.
    if (!/^[!-~]+$/.test(input.value.trim())) throw new Error("That token is not known.");
    token.set(input.value.trim());
    try {
      const me = await get("me");
      if (me.rights.length === 0) throw new Error(`${me.name} has no role here, and no right to read.`);
    } catch (error) {
      token.forget();
      throw error.status === 401 ? new Error("That token is not known.") : error;
    }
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
