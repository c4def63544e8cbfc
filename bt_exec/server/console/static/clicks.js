// No control takes a click that was meant for what was in its place before.

const SETTLING_MS = 500;
const CONTROL = "button, label, summary";
const timers = new WeakMap();

function pause(button) {
  clearTimeout(timers.get(button));
  button.ariaDisabled = "true";
  timers.set(button, setTimeout(() => (button.ariaDisabled = null), SETTLING_MS));
}

// `place` has just appeared or moved, so its buttons that send wait for a moment.
export const settling = (place) => place?.querySelectorAll("form button:not([type=button])").forEach(pause);

// A double click may be slower than the pause. A double tap and a held key are not counted as one.
let last = null;
document.addEventListener("click", (event) => {
  const control = event.target.closest(CONTROL);
  const isPaused = control?.ariaDisabled === "true";
  const isStray = event.detail > 1 && control !== null && control !== last;
  if (event.detail === 1) last = isPaused ? null : control;
  if (isPaused) pause(control);
  if (!isPaused && !isStray) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

// Whoever tabs to a button has not come to it by accident.
document.addEventListener("keydown", ({ key }) => {
  if (key === "Tab") document.querySelectorAll("button[aria-disabled]").forEach((button) => (button.ariaDisabled = null));
});
