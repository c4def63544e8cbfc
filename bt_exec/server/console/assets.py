"""The console's own files. They hold nothing of the unit, so they need no token."""

from importlib.resources import files

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from bt_exec.server.problems import Refusal
from bt_exec.views.viewer import SCRIPT, STYLESHEET

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {"viewer.js": SCRIPT, "viewer.css": STYLESHEET} | {
    file.name: file.read_text(encoding="utf-8")
    for file in (files(__package__) / "static").iterdir()
    if file.name.rpartition(".")[2] in _TYPES
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def front_door() -> Response:
    # Relative, like every address in the console, so that a proxy may serve it under a path.
    return RedirectResponse("console/")


@router.get("/console/")
async def page() -> Response:
    headers = {"Content-Security-Policy": POLICY, "Cross-Origin-Opener-Policy": "same-origin"}
    return Response(_FILES["index.html"], media_type="text/html", headers=headers)


@router.get("/console/static/{name}")
async def asset(name: str) -> Response:
    if name not in _FILES:
        raise Refusal(404, "the console has no such file")
    return Response(_FILES[name], media_type=_TYPES[name.rpartition(".")[2]])
