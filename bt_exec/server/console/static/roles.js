import { confirming } from "./acting.js";
import { get, post } from "./api.js";
import { h } from "./dom.js";
import { button, heading, table } from "./parts.js";

export function roles(_, { me }) {
  const mayChange = me.rights.includes("administer");

  function add(role) {
    const name = h("input", { required: true, maxlength: 200, autocomplete: "off" });
    const hint = h("small", "The name that their token has. They can answer for the role at once.");
    confirming({
      title: ["Add someone to ", h("q", role)],
      content: h("label.field", h("span", "Name"), name, hint),
      verb: "Add",
      send: () => post("roles/assign", { role, person: name.value.trim() }),
      done: `The role ${role} has changed.`,
    });
  }

  function holder(role, person) {
    const remove = () =>
      confirming({
        title: ["Take ", h("bdi", person), " out of ", h("q", role), "?"],
        content: h("p", "They can no longer answer for it, whatever later code says."),
        verb: "Remove",
        kind: "danger",
        send: () => post("roles/unassign", { role, person }),
        done: `The role ${role} has changed.`,
      });
    const label = `Remove ${person} from ${role}`;
    const cross = mayChange && h("button", { type: "button", "aria-label": label, title: label, onclick: remove }, "×");
    return h("span.chip", h("bdi", person), cross);
  }

  const list = table(
    ["Role", "Held by", ""],
    ([role, people]) => [
      h("strong", role),
      people.length ? h("div.chips", people.map((person) => holder(role, person))) : "Nobody",
      mayChange && h("div.buttons", button("plain", "Add someone…", () => add(role))),
    ],
    "This unit has no roles.",
  );
  const lead = `Approvals and questions go to a role. ${mayChange ? "" : "Only an admin can change who holds one."}`;
  const refresh = async () => list.show(Object.entries(await get("roles")));
  return { title: "Roles", content: [heading("Roles", lead), list.element], refresh };
}
