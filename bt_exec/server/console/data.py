"""What the console's data routes share."""

from collections.abc import Iterator

from fastapi import APIRouter

from bt_exec.views.text import as_written, printable

Field = tuple[str, str]
"""A name, which is empty for a lone value, and its text."""
Change = tuple[str, str, str]
"""A name, its text before, and its text after. A text is empty where there is no such field."""


def data_router() -> APIRouter:
    return APIRouter(prefix="/console/data", include_in_schema=False)


def fields_of(value: object) -> list[Field]:
    """A JSON value as rows of text, with nothing left out."""
    return [] if value is None or value == {} else [*_leaves(value, "")]


def changes_between(before: object, after: object) -> list[Change]:
    old, new = dict(fields_of(before)), dict(fields_of(after))
    rows = ((name, old.get(name, ""), new.get(name, "")) for name in old | new)
    return [row for row in rows if row[1] != row[2]]


def _leaves(value: object, path: str) -> Iterator[Field]:
    if isinstance(value, dict) and value:
        for name, part in value.items():
            # Quoted if need be, so that no key can pass for the path of another.
            step = name if name.isidentifier() else printable(as_written(name))
            yield from _leaves(part, f"{path}.{step}" if path else step)
    elif isinstance(value, list) and value:
        for place, part in enumerate(value, 1):
            yield from _leaves(part, f"{path}[{place}]")
    else:
        text = value if isinstance(value, str) and value.strip() else as_written(value)
        yield path, "\n".join(map(printable, text.split("\n")))
