"""A notifier: tells people through a webhook whenever the unit needs one of them."""

import html
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import bt_exec as bt
from reflexes import posting

NOTICES = (
    bt.RequestOpened, bt.RequestExpiring, bt.CallInDoubt, bt.RunEscalated, bt.RunFailure,
    bt.Switched,
)  # fmt: skip


def usual_body(notice: bt.Notice, link: str) -> dict[str, Any]:
    """`text` is for Slack, where < and & are markup. Arguments and questions stay behind."""
    facts = notice.model_dump(mode="json", exclude={"arguments", "question"})
    text = f"{html.escape(notice.text, quote=False)} {link}"
    return {"text": text, "link": link, "notice": type(notice).__name__, **facts}


def notifier(
    unit: bt.Unit,
    name: str = "notifier",
    *,
    url: str,
    server: str,
    about: Iterable[type[bt.Notice]] = NOTICES,
    where: Callable[[Any], bool] = lambda notice: True,
    body: Callable[[Any, str], Mapping[str, Any]] = usual_body,
    headers: Mapping[str, str] | None = None,
) -> bt.Tool:
    """Post each notice to `url`, with a link to the console of the `server` at that address.

    A post is tried for about an hour, and may arrive twice under one Idempotency-Key. Neither
    `url` nor `headers` is stored, since either may be a credential.
    """
    target, base = (
        posting.address(name, "url", url),
        posting.address(name, "server", server).geturl(),
    )
    base = base.rstrip("/").removesuffix("/console")
    kinds, fixed = [*about], {"Content-Type": "application/json", **(headers or {})}
    if not (kinds and all(kind in NOTICES for kind in kinds)):
        raise bt.DefinitionError(f"{name}: about takes notices, such as [bt.RequestOpened].")
    if not all(isinstance(part, str) and part.isprintable() for part in (*fixed, *fixed.values())):
        raise bt.DefinitionError(f"{name}: each header's name and value must be a line of text.")

    # To tell someone twice does no harm. It has no scope, so no reflex can silence it.
    @unit.tool(
        name=name, effect="irreversible", grant=True, resend="idempotent", tries=18, backoff=2,
        timeout=3 * posting.TIMEOUT, simulate=lambda: None,
    )  # fmt: skip
    def post(message: dict[str, Any], call: bt.Call) -> None:
        posting.post(target, json.dumps(message).encode(), fixed | {"Idempotency-Key": call.key})

    def message(signal: bt.Notice) -> dict[str, Any]:
        return {"message": {**body(signal, f"{base}/{signal.link}")}}

    for kind in kinds:
        tree = unit.tree(on=kind, when=where, name=f"{name} {kind.__name__}")
        tree(lambda: bt.Act(post, message))
    return post
