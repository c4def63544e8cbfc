"""Users' names as matplotlib text: never mathematics, and never a box for a missing glyph."""

from functools import cache
from typing import Any

from matplotlib.font_manager import FontProperties, findfont, get_font, get_font_names

from bt_exec.views.diagram.labels import safe

LONGEST_LABEL = 48
_FONTS = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic"),
    *("PingFang SC", "Hiragino Sans", "Arial Unicode MS"),
)


def style() -> dict[str, Any]:
    # An SVG's reader may have none of the writer's fonts.
    return {"parse_math": False, "usetex": False, "fontfamily": [*_installed(), "sans-serif"]}


def legible(text: str) -> str:
    """A character that no installed font has is spelled as an escape."""
    return "".join(
        each if _has_glyph(each) else each.encode("unicode_escape").decode()
        for each in safe(text, LONGEST_LABEL)
    )


@cache
def _installed() -> list[str]:
    present = set(get_font_names())
    return [name for name in _FONTS if name in present]


@cache
def _has_glyph(character: str) -> bool:
    files = (findfont(FontProperties(family=[name])) for name in _installed())
    return any(get_font(file).get_char_index(ord(character)) for file in files)
