import { confirming } from "./acting.js";
import { data, post } from "./api.js";
import { fill, h, sync } from "./dom.js";
import { upshot } from "./effects.js";
import { button, heading } from "./parts.js";
import { foldingTable } from "./tables.js";

export function roles(_, { me }) {
  const mayChange = me.rights.includes("administer");
  const upshots = h("div.upshots", { role: "status" });
  const tell = (tone, title, text) => sync(upshots, [{ tone, title, text }], (told) => upshot(told, () => sync(upshots, [])));

  async function assign(role, { name, warning }) {
    await post("roles/assign", { role, person: name });
    if (warning) tell("badly", `${name} holds ${role} now, but cannot use it here.`, warning);
    else tell("well", `${name} holds ${role} now,`, "and can answer for it at once.");
  }

  function add(role) {
    const [caution, look] = [h("div.absent-if-empty", { role: "status" }), () => data("holder", { name: typed() })];
    const typed = () => name.value.trim();
    let warnedOf = null;

    function warn({ name: person, warning, near }) {
      if (person !== typed()) return;
      const use = () => {
        name.value = near;
        name.focus();
        check();
      };
      const offer = near && [" ", button("plain", `Use “${near}”`, use)];
      warnedOf = warning ? person : null;
      sync(caution, warning ? [warning] : [], () => h("p.caution", warning, offer));
    }
    // If this look fails, the one before sending says so.
    const check = () => (typed() ? look().then(warn, () => {}) : fill(caution));

    // Nobody adds such a name without having had the warning before them.
    async function send() {
      const wasWarned = warnedOf === typed();
      const holder = await look();
      warn(holder);
      if (holder.warning && !wasWarned) throw new Error("Check the name. To add it all the same, press Add again.");
      await assign(role, holder);
    }

    const name = h("input", { required: true, maxlength: 200, autocomplete: "off", autocapitalize: "off", oninput: check });
    const hint = h("small", "The name that their token has. They can answer for the role at once.");
    confirming({
      title: ["Add someone to ", h("q", role)],
      content: [h("label.field", h("span", "Name"), name, hint), caution],
      verb: "Add",
      send,
    });
  }

  function chip(role, holders, { name, warning }) {
    const others = holders.filter((each) => each.name !== name && !each.warning).map((each) => each.name);
    const left = others.length ? `That leaves ${others.join(", ")}.` : "That leaves nobody who can answer here, so its requests may expire.";
    const remove = () =>
      confirming({
        title: ["Take ", h("bdi", name), " out of ", h("q", role), "?"],
        content: [h("p", "They can no longer answer for it, whatever later code says."), h(others.length ? "p" : "p.caution", left)],
        verb: "Remove",
        kind: "danger",
        send: () => post("roles/unassign", { role, person: name }).then(() => tell(others.length ? "well" : "badly", `${name} no longer holds ${role}.`, left)),
      });
    const label = `Remove ${name} from ${role}`;
    const cross = mayChange && h("button", { type: "button", "aria-label": label, title: label, onclick: remove }, "×");
    return h(warning ? "span.chip.doubtful" : "span.chip", h("bdi", name), cross);
  }

  function caution(role, holders, { name, warning, near }) {
    const isHeld = holders.some((each) => each.name === near);
    async function send() {
      if (!isHeld) await assign(role, { name: near });
      await post("roles/unassign", { role, person: name });
      tell("well", `${near} holds ${role} now,`, `in place of ${name}.`);
    }
    const replace = () =>
      confirming({
        title: ["Give ", h("q", role), " to ", h("bdi", near), " instead?"],
        content: h("p", `${near} can answer for it at once, and ${name} no longer holds it.`),
        verb: "Replace",
        send,
      });
    return warning && h("p.caution", warning, near && [" ", button("plain", `Use “${near}” instead…`, replace)]);
  }

  const list = foldingTable(
    "roles",
    ["Role", "Held by", ""],
    ({ name: role, holders }) => [
      h("strong", role),
      h("div.stack",
        holders.length ? h("div.chips", holders.map((each) => chip(role, holders, each))) : h("p.caution", "Nobody, so its requests will expire."),
        holders.map((each) => caution(role, holders, each) || null)),
      mayChange && h("div.buttons", button("plain", "Add someone…", () => add(role))),
    ],
    "This unit has no roles.",
  );
  const lead = `Approvals and questions go to a role. ${mayChange ? "" : "Only an admin can change who holds one."}`;
  const refresh = async () => list.show(await data("roles"));
  return { title: "Roles", content: [heading("Roles", lead), upshots, list.element], refresh };
}
