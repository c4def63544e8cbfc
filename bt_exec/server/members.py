"""A request is refused if part of it would be ignored, since its sender meant something by it.

The model of a route's body refuses the members that it does not have. This covers the rest.
"""

import json
from collections import Counter
from typing import Any

from fastapi import Request
from starlette.requests import ClientDisconnect

from bt_exec.model.errors import brief
from bt_exec.server.problems import Refusal


async def body_of(request: Request) -> bytes:
    try:
        return await request.body()
    except ClientDisconnect:
        raise Refusal(400, "the body was cut short") from None


async def refuse_stray_members(request: Request) -> None:
    if not (body := (await body_of(request)).strip()):
        return
    takes_a_body = request.scope["route"].body_field is not None
    try:
        value = json.loads(body, object_pairs_hook=_each_once)
    except (ValueError, RecursionError):
        value = body
    if not takes_a_body and value not in ({}, None):
        stray = f"'{brief(next(iter(value)), 60)}'" if isinstance(value, dict) else "a body"
        raise Refusal(422, f"this route does not take {stray}. Nothing was done: send no body.")


async def refuse_a_query(request: Request) -> None:
    if name := next(iter(request.query_params), None):
        problem = f"this route does not take '{brief(name, 60)}' in its address"
        raise Refusal(422, f"{problem}. Nothing was done: see /docs for its body.")


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise Refusal(422, f"'{brief(name, 60)}' is given twice. Nothing was done: give it once.")
    return members
