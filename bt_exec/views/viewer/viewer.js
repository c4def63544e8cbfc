"use strict";
// Shows a replay in `root`. All that comes from the ledger is set as text, never as markup.
function btViewer(root, replay) {
  const { steps } = replay;
  const LAST = steps.length - 1;
  const ROW = 24; // The height of a row of the log, as in the stylesheet.
  const MOST_FLAGS = 300;
  const SMALLEST_FIT = 0.7;
  const spansDays = steps[0]?.time.slice(0, 10) !== steps[LAST]?.time.slice(0, 10);
  let at = -1;
  let timer = null;

  function make(tag, className, parent, text) {
    const element = document.createElement(tag);
    if (className) element.className = className;
    if (text !== undefined) element.textContent = text;
    parent.append(element);
    return element;
  }

  function named(element, label) {
    element.title = label;
    element.setAttribute("aria-label", label);
    return element;
  }

  function button(parent, sign, label, act) {
    const element = named(make("button", "", parent, sign), label);
    element.type = "button";
    element.addEventListener("click", act);
    return element;
  }

  // The position in a track of the last change at or before a step, or -1.
  function changeAt(track, step) {
    let [low, high] = [0, track.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (track[middle][0] <= step) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  function elapsed(step) {
    const instant = ({ time }) => Date.parse(`${time.replace(" ", "T")}Z`);
    const ms = instant(step) - instant(steps[0]);
    if (ms < 60_000) return `+${ms / 1000} s`;
    const [s, min, h] = [1000, 60_000, 3_600_000].map((size) => Math.floor(ms / size));
    if (h === 0) return `+${min} min ${s % 60} s`;
    return h < 48 ? `+${h} h ${min % 60} min` : `+${Math.floor(h / 24)} d ${h % 24} h`;
  }

  function heading() {
    const header = make("header", "", root);
    make("h1", "", header, replay.title);
    make("span", "caption", header, replay.caption).title = replay.caption;
    if (replay.note) make("p", "note", root, replay.note);
  }

  function controls() {
    const bar = make("div", "controls", root);
    button(bar, "|◀", "First step", () => jump(0));
    const back = button(bar, "◀", "Previous step", () => jump(at - 1));
    const play = make("button", "play", bar);
    play.type = "button";
    play.addEventListener("click", toggle);
    const forward = button(bar, "▶", "Next step", () => jump(at + 1));
    button(bar, "▶|", "Last step", () => jump(LAST));
    const speed = named(make("select", "", bar), "Steps a second");
    for (const rate of [2, 10, 100, 1000]) make("option", "", speed, `${rate}/s`).value = rate;
    const track = make("div", "track", bar);
    flags(make("div", "flags", track));
    const slider = named(make("input", "", track), "Step");
    Object.assign(slider, { type: "range", min: 0, max: LAST });
    slider.addEventListener("input", () => jump(slider.valueAsNumber));
    const count = make("span", "count", bar);
    function show() {
      slider.value = at;
      slider.setAttribute("aria-valuetext", steps[at].text);
      count.textContent = `${(at + 1).toLocaleString("en")} of ${steps.length.toLocaleString("en")}`;
      play.textContent = timer ? "Pause" : "Play";
      back.setAttribute("aria-disabled", at === 0);
      forward.setAttribute("aria-disabled", at === LAST);
    }
    return { show, rate: () => Number(speed.value) };
  }

  // Turning points above the slider. Where they crowd, an alarm stands for its neighbours.
  function flags(strip) {
    const places = new Map();
    steps.forEach((step, index) => {
      const place = Math.round((index / (LAST || 1)) * MOST_FLAGS);
      const rival = steps[places.get(place)];
      if (step.tone && (!rival || (step.tone === "alarm" && rival.tone !== "alarm"))) {
        places.set(place, index);
      }
    });
    for (const index of places.values()) {
      const flag = make("span", steps[index].tone, strip);
      flag.title = steps[index].text;
      flag.style.left = `${(100 * index) / (LAST || 1)}%`;
      flag.addEventListener("click", () => jump(index));
    }
  }

  function tree(parent) {
    const frame = make("section", "tree", parent);
    const pane = named(make("div", "pane", frame), "The tree");
    pane.removeAttribute("title");
    const svg = new DOMParser().parseFromString(replay.svg, "image/svg+xml").documentElement;
    pane.append(svg);
    const [width, height] = ["width", "height"].map((side) => parseFloat(svg.getAttribute(side)));
    const parts = new Map([...svg.querySelectorAll("g[id]")].map((group) => [group.id, group]));
    const boxes = Object.entries(replay.boxes).map(([id, track]) => {
      const group = parts.get(id);
      group.addEventListener("click", () => {
        const later = track.filter(([step]) => step >= 0);
        const next = later.find(([step]) => step > at) ?? later[0];
        if (next) jump(next[0]);
      });
      return { group, track, extras: [parts.get(`${id}-edge`), parts.get(`${id}-band`)] };
    });

    let chosenScale = null;
    const fit = () => Math.max(SMALLEST_FIT, Math.min(1, (pane.clientWidth - 4) / width));
    function zoom(scale) {
      chosenScale = scale && Math.max(0.1, Math.min(3, scale));
      svg.setAttribute("width", width * (chosenScale ?? fit()));
      svg.setAttribute("height", height * (chosenScale ?? fit()));
    }
    const zooms = make("div", "zooms", frame);
    button(zooms, "−", "Zoom out", () => zoom((chosenScale ?? fit()) / 1.25));
    button(zooms, "+", "Zoom in", () => zoom((chosenScale ?? fit()) * 1.25));
    button(zooms, "Fit", "Fit the whole tree", () =>
      zoom(Math.min(1, (pane.clientWidth - 4) / width, (pane.clientHeight - 4) / height)),
    );
    new ResizeObserver(() => zoom(chosenScale)).observe(frame);

    function reveal(group) {
      const [box, view] = [group.querySelector(".shape"), pane].map((e) => e.getBoundingClientRect());
      if (box.top < view.top + 8 || box.bottom > view.bottom - 24) {
        pane.scrollTop += box.top - view.top - view.height / 2;
      }
      if (box.left < view.left || box.right > view.right) {
        pane.scrollLeft += box.left - view.left - view.width / 2;
      }
    }

    function show() {
      // The box to keep in view: the latest to change, and of those a running one, deepest last.
      let [focus, best] = [null, -Infinity];
      for (const box of boxes) {
        const [since, status] = box.track[changeAt(box.track, at)];
        if (status !== box.status) {
          box.status = status;
          box.group.setAttribute("class", `node ${status}`);
          for (const extra of box.extras) extra?.classList.toggle("absent", status === "absent");
        }
        const rank = since + (status === "running" ? 0.5 : 0);
        if (status !== "idle" && status !== "absent" && rank >= best) [focus, best] = [box, rank];
      }
      if (focus) reveal(focus.group);
    }
    return { show, start: () => zoom(null) };
  }

  function sentence() {
    const box = make("div", "now", root);
    const [time, text] = [make("span", "time", box), make("p", "", box)];
    function show() {
      box.className = `now ${steps[at].tone}`;
      time.textContent = `${steps[at].time.replace(/\.000$/, "")} UTC\n${elapsed(steps[at])}`;
      text.textContent = steps[at].text;
      // A screen reader would never catch up with a replay that is playing.
      text.setAttribute("aria-live", timer ? "off" : "polite");
    }
    return { show };
  }

  // Only the rows in view exist, so its cost does not grow with the run.
  function log(parent) {
    const section = make("section", "log", parent);
    const title = make("h2", "", section, "Steps");
    const find = named(make("input", "", title), "Find a step");
    Object.assign(find, { type: "search", placeholder: "Find, then Enter" });
    find.addEventListener("input", () => find.classList.remove("missed"));
    find.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      const [wanted, way] = [find.value.toLowerCase(), event.shiftKey ? LAST : 1];
      for (let tried = 1; tried <= steps.length; tried++) {
        const index = (at + tried * way) % steps.length;
        if (steps[index].text.toLowerCase().includes(wanted)) return jump(index);
      }
      find.classList.add("missed");
    });
    const pane = make("div", "pane", section);
    const rows = make("div", "rows", pane);
    rows.style.height = `${steps.length * ROW}px`;
    function fill() {
      const first = Math.max(0, Math.floor(pane.scrollTop / ROW) - 2);
      const last = Math.min(LAST, first + Math.ceil(pane.clientHeight / ROW) + 4);
      rows.replaceChildren();
      for (let index = first; index <= last; index++) {
        const when = index === at ? "current" : index > at ? "later" : "";
        const row = make("div", `row ${steps[index].tone} ${when}`, rows);
        row.style.top = `${index * ROW}px`;
        make("span", "time", row, steps[index].time.slice(spansDays ? 5 : 11, 19));
        make("span", "", row, steps[index].text);
        row.addEventListener("click", () => jump(index));
      }
    }
    pane.addEventListener("scroll", fill);
    new ResizeObserver(fill).observe(pane);
    function show() {
      const top = at * ROW - pane.scrollTop;
      if (top < ROW || top > pane.clientHeight - 2 * ROW) {
        pane.scrollTop = at * ROW - pane.clientHeight / 2;
      }
      fill();
    }
    return { show };
  }

  function panel(parent, className, title) {
    const section = make("section", className, parent);
    make("h2", "", section, title);
    return make("div", "pane", section);
  }

  function world(parent) {
    const pane = panel(parent, "world", "World");
    function show() {
      pane.replaceChildren();
      const [changed, others] = [make("dl", "changed", pane), make("dl", "", pane)];
      for (const [name, track] of replay.world) {
        const found = changeAt(track, at);
        if (found < 0) continue;
        const isNew = track[found][0] === at;
        const list = isNew ? changed : others;
        make("dt", "", list, name);
        const value = make("dd", "", list);
        if (isNew && found > 0) {
          make("del", "", value, track[found - 1][1]);
          value.append(" → ");
        }
        value.append(track[found][1]);
      }
      if (!pane.textContent) make("p", "empty", pane, "Nothing has changed yet.");
    }
    return { show };
  }

  function ledger(parent) {
    const pane = panel(parent, "ledger", "Ledger");
    function show() {
      pane.replaceChildren();
      for (const [seq, kind, cause, fields] of steps[at].entries) {
        const title = make("h3", "", pane, `${seq} ${kind}`);
        if (cause) make("span", "", title, ` caused by ${cause}`);
        const list = make("dl", "", pane);
        for (const [name, value] of fields) {
          make("dt", "", list, name);
          make("dd", "", list, value);
        }
      }
      pane.scrollTop = 0;
    }
    return { show };
  }

  function go(index) {
    at = Math.max(0, Math.min(LAST, index));
    if (at === LAST) pause();
    for (const part of parts) part.show();
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
  }

  function jump(index) {
    pause();
    go(index);
  }

  function playOn() {
    const stride = Math.ceil(bar.rate() / 25);
    timer = setTimeout(() => {
      if (!root.isConnected) return pause();
      playOn();
      go(at + stride);
    }, (1000 * stride) / bar.rate());
  }

  function toggle() {
    if (timer) return jump(at);
    playOn();
    go(at === LAST ? 0 : at);
  }

  function onKey(event) {
    const { target, key } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (target.matches("select, [type=search]") || (key === " " && target.matches("button"))) return;
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: LAST }[key];
    if (key === " ") toggle();
    else if (to === undefined) return;
    else jump(to);
    event.preventDefault();
  }

  root.replaceChildren();
  root.classList.add("bt-viewer");
  root.tabIndex = -1;
  root.onkeydown = onKey;
  heading();
  const bar = controls();
  const now = sentence();
  const body = make("div", "body", root);
  const picture = tree(body);
  const side = make("div", "side", body);
  const parts = [bar, now, picture, log(side), world(side), ledger(side)];
  picture.start();
  go(0);
  return {
    go: jump,
    at: () => at,
    focus: () => window === window.top && root.focus(),
    close() {
      pause();
      root.onkeydown = null;
      root.replaceChildren();
    },
  };
}
