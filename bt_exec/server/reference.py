"""`GET /docs`: the OpenAPI schema as one page, with no script and nothing from another site."""

import json
from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

Json = dict[str, Any]

router = APIRouter(include_in_schema=False)

_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
details { border: 1px solid #8885; border-radius: 6px; margin: .4rem 0; padding: .4rem .8rem }
summary { cursor: pointer }
summary b { display: inline-block; width: 3.2rem; color: #2a7ab8 }
summary span { float: right; opacity: .7 }
table { border-collapse: collapse; margin: .6rem 0; width: 100% }
th, td { border-top: 1px solid #8883; padding: .2rem .6rem .2rem 0; text-align: left }
th { font-size: .8rem; opacity: .7; width: 33% }
"""


@router.get("/docs")
def reference(request: Request) -> HTMLResponse:
    return HTMLResponse("\n".join(_page(request.app.openapi())), headers=_POLICY)


def _page(api: Json) -> Iterator[str]:
    title = escape(f"{api['info']['title']} {api['info']['version']} API")
    yield '<!doctype html><html lang="en"><meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>"
    yield _prose(api["info"])
    yield '<p>The same for programs: <a href="openapi.json">openapi.json</a></p>'
    sections: dict[str, list[str]] = {}
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            tag = operation.get("tags", ["Other"])[0]
            sections.setdefault(tag, []).extend(_operation(method, path, operation))
    for tag, parts in sections.items():
        yield f"<h2>{escape(tag)}</h2>"
        yield from parts
    yield "<h2>Shapes</h2>"
    for name, shape in api["components"]["schemas"].items():
        fields = shape.get("properties", {}).items()
        yield f'<h3 id="{escape(name)}">{escape(name)}</h3>{_prose(shape)}'
        yield _table(["Field", "Type"], ([escape(field), _type(of)] for field, of in fields))


def _operation(method: str, path: str, operation: Json) -> Iterator[str]:
    yield f"<details><summary><b>{method.upper()}</b> <code>{escape(path)}</code>"
    yield f"<span>{escape(operation['summary'].capitalize())}</span></summary>{_prose(operation)}"
    parameters = (
        [escape(f"{each['name']} ({each['in']})"), _type(each["schema"]), _words(each)]
        for each in operation.get("parameters", [])
    )
    yield _table(["Parameter", "Type", "Meaning"], parameters)
    bodies = operation.get("requestBody", {}).get("content", {}).items()
    yield _table(["Body", "Type"], ([escape(kind), _type(body["schema"])] for kind, body in bodies))
    answers = (
        [status, _content(answer), _words(answer)]
        for status, answer in sorted(operation["responses"].items())
    )
    yield _table(["Status", "Type", "Meaning"], answers) + "</details>"


def _content(answer: Json) -> str:
    return ", ".join(
        _type(body.get("schema", {})) if kind == "application/json" else escape(kind)
        for kind, body in answer.get("content", {}).items()
    )


def _type(schema: Json) -> str:
    match schema:
        case {"$ref": str(place)}:
            name = escape(place.rpartition("/")[2])
            return f'<a href="#{name}">{name}</a>'
        case {"anyOf": list(choices)}:
            return " or ".join(map(_type, choices))
        case {"enum": list(values)}:
            return escape(" or ".join(map(json.dumps, values)))
        case {"items": dict(items)}:
            return f"array of {_type(items)}"
        case {"properties": dict(fields)}:
            return escape(f"{{{', '.join(fields)}}}")
        case {"type": str(kind), "default": default}:
            return escape(f"{kind}, by default {json.dumps(default)}")
    return escape(schema.get("type", "any JSON"))


def _words(part: Json) -> str:
    pieces = escape(part.get("description", "")).split("`")
    return "".join(f"<code>{piece}</code>" if n % 2 else piece for n, piece in enumerate(pieces))


def _prose(part: Json) -> str:
    return "".join(f"<p>{text}</p>" for text in _words(part).split("\n\n") if text)


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    body = "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows)
    return f"<table><tr><th>{'<th>'.join(headings)}{body}</table>" if body else ""
