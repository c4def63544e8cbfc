// A run's live tree, beside its story.
import { data, path } from "./api.js";
import { fill, h, sync } from "./dom.js";
import { hasEnded } from "./effects.js";
import { button, counted, timeInUtc } from "./parts.js";

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeZone: "UTC" });

// Each day begins with its date.
function withDays(lines) {
  let last = null;
  return lines.flatMap((line) => {
    const day = line.time?.slice(0, 10) ?? last;
    const isNew = day !== last;
    last = day;
    return isNew ? [{ day }, line] : [line];
  });
}

export function live() {
  const picture = h("div.picture", { tabindex: 0, role: "group", "aria-label": "The tree" });
  const story = h("ol.story", { tabindex: 0, "aria-label": "What has happened" });
  const opened = [];
  let [id, followed] = [null, null];

  const lines = () => data(path`runs/${id}/story`, { opened: opened.join() });

  function gap({ seq, left_out }) {
    async function open() {
      opened.push(seq);
      const top = story.scrollTop;
      try {
        sync(story, withDays(await lines()), row);
        story.focus({ preventScroll: true });
        story.scrollTop = top;
      } catch (error) {
        fill(problem, " ", error.message);
      }
    }
    const problem = h("span", { role: "alert" });
    return h("li.gap", button("plain", `${counted(left_out, "step")} left out: show`, open), problem);
  }

  function row(line) {
    if (line.day) return h("li.day", h("time", { datetime: line.day }, DAY.format(new Date(line.day))));
    if (line.left_out) return gap(line);
    return h(line.time ? "li" : "li.now", timeInUtc(line.time) ?? h("span", "Now"), h("span", line.text));
  }

  // What it is doing or, once it is over, the last that it did.
  function focusOf({ run, last_path }) {
    const nodes = (statuses) => [...picture.querySelectorAll(`.node:is(${statuses})`)];
    const busy = !hasEnded(run) && nodes(".running, .in_doubt").at(-1);
    const reached = nodes(":not(.idle, .absent)");
    const lastCall = reached.find((node) => node.dataset.path === last_path);
    return busy || lastCall || nodes(".succeeded").at(-1) || reached.at(-1);
  }

  function draw({ svg, text, problem }, page) {
    if (!svg) return fill(picture, h("p.faint", problem), h("pre", text));
    const { scrollTop, scrollLeft } = picture;
    // The server has drawn it, and escaped all that came from users.
    fill(picture, new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
    Object.assign(picture, { scrollTop, scrollLeft });
    const focus = focusOf(page);
    if (focus && focus.dataset.path !== followed) keepInView(focus.querySelector(".shape") ?? focus, picture);
    followed = focus?.dataset.path;
  }

  async function show(page) {
    id = page.run.id;
    const [tree, told] = await Promise.all([data(path`runs/${id}/tree`), lines()]);
    const wasAtTheEnd = story.scrollTop + story.clientHeight >= story.scrollHeight - 4;
    draw(tree, page);
    sync(story, withDays(told), row);
    if (wasAtTheEnd) story.scrollTop = story.scrollHeight;
  }
  return { element: h("div.sheet.live", picture, story), show };
}

function keepInView(node, pane) {
  const [box, view] = [node, pane].map((element) => element.getBoundingClientRect());
  if (box.top < view.top || box.bottom > view.bottom) pane.scrollTop += box.top - view.top - view.height * 0.6;
  if (box.left < view.left || box.right > view.right) pane.scrollLeft += box.right - view.right + 16;
}
