"""The shapes, signs and colours. Each meaning has a shape or a sign as well as a colour."""

from dataclasses import dataclass, replace

from bt_exec.views.diagram.model import Box, Family, Layer, Status

FONT = "Liberation Sans,Arial,Helvetica"
INK, FAINT_INK, LINE = "#1e293b", "#526075", "#9aa7b8"
NAME_SIZE, NOTE_SIZE, TITLE_SIZE = 13, 11, 17


@dataclass(frozen=True)
class Look:
    meaning: str
    fill: str
    border: str
    shape: str = "box"
    style: str = "rounded"
    sign: str = ""
    ink: str = INK
    faint_ink: str = FAINT_INK
    pen: float = 1.1


@dataclass(frozen=True)
class Band:
    fill: str
    border: str
    head: str
    style: str = "solid"


@dataclass(frozen=True)
class Mark:
    sign: str
    colour: str


_CONTROL = ("#f1f5f9", "#64748b")
LOOKS = {
    Family.SEQUENCE: Look("in order", *_CONTROL, style="solid", sign="➔"),
    Family.SELECTOR: Look("first that succeeds", *_CONTROL, style="solid", sign="?"),
    Family.PARALLEL: Look("together", *_CONTROL, style="solid", sign="⇉"),
    Family.LOOP: Look("loop", *_CONTROL, style="solid", sign="↻"),
    Family.DECORATOR: Look("decorator", *_CONTROL, style="solid", sign="◇"),
    Family.MODES: Look("chooses a mode", *_CONTROL, style="solid", sign="≡"),
    Family.SIMPLEX: Look("switches sides", *_CONTROL, style="solid", sign="⇅"),
    Family.SUBSUME: Look("yields to reflexes", *_CONTROL, style="solid", sign="⊥"),
    Family.BRANCH: Look("", INK, INK, ink="#ffffff", faint_ink="#ffffff"),
    Family.CONDITION: Look("condition", "#fefce8", "#a18a1b", "ellipse", "solid"),
    Family.CALL: Look("call", "#dbeafe", "#3b76d6"),
    Family.IRREVERSIBLE: Look("irreversible call", "#bfdbfe", "#1e3a8a", sign="!", pen=2.4),
    Family.AGENT: Look("chooses its own calls", "#ede4ff", "#7c4ddb", style="solid", sign="★"),
    Family.REASONER: Look("reasoner", "#ede4ff", "#7c4ddb", "hexagon", "solid"),
    Family.PERSON: Look("person", "#ffedd5", "#d9690f", "tab", "solid"),
    Family.WAIT: Look("wait", "#ffffff", "#64748b", style="rounded,dashed"),
    Family.UPDATE: Look("changes the state", "#ffffff", "#64748b", "note", "solid"),
    Family.MONITOR: Look("monitor", "#ccfbf1", "#0f8a7e", "component", "solid"),
    Family.REFLEX: Look("reflex", "#fecdd3", "#be123c", "octagon", "solid"),
    Family.BEHAVIOUR: Look("other behaviour", "#ffffff", "#64748b", style="solid"),
    Family.SIGNAL: Look("signal", "#fefce8", "#a18a1b", "note", "solid"),
    Family.WORLD: Look("world", "#dcfce7", "#2f855a", "cylinder", "solid"),
    Family.TREE: Look("tree", "#334155", "#334155", ink="#ffffff", faint_ink="#e2e8f0"),
}

BANDS = {
    Layer.NONE: Band("#f1f3f6", "#d5dae2", "#64748b"),
    Layer.DETERMINISTIC: Band("#eff6ff", "#c4dbfb", "#2563c9"),
    Layer.AGENT: Band("#f7f3ff", "#dccffa", "#7040cf"),
    Layer.HYBRID: Band("#fdf2f9", "#f5cbe5", "#b02a80"),
    Layer.HUMAN: Band("#fff7ed", "#fbd9b0", "#b8540a"),
    Layer.ADVANCED: Band("#fcfdfe", "#8492a6", "#334155", "dashed"),
    Layer.FALLBACK: Band("#effcf9", "#7ccfc3", "#0f766e"),
    Layer.REFLEX: Band("#fff1f2", "#f7b4bd", "#be123c"),
    Layer.GRAFT: Band("#fcfaff", "#9b76e6", "#7040cf", "dashed"),
}

MARKS = {
    Status.RUNNING: Mark("►", "#e08600"),
    Status.SUCCEEDED: Mark("✓", "#15803d"),
    Status.FAILED: Mark("✕", "#dc2626"),
    Status.STOPPED: Mark("■", "#64748b"),
    Status.SUSPENDED: Mark("‖", "#0e7490"),
    Status.UNDONE: Mark("↺", "#7c2d12"),
    Status.IN_DOUBT: Mark("?", "#a21caf"),
}
MARK_RADIUS = 8
IDLE_OPACITY = 0.6
ACTIVE_PEN = 2.6


def look_of(box: Box) -> Look:
    look = LOOKS[box.family]
    if box.family is Family.BRANCH and box.layer:
        return replace(look, fill=BANDS[box.layer].head, border=BANDS[box.layer].head)
    return look


def faded(colour: str) -> str:
    """As it looks on white at the opacity of an idle box."""
    parts = (255 - round((255 - part) * IDLE_OPACITY) for part in bytes.fromhex(colour[1:]))
    return f"#{bytes(parts).hex()}"
