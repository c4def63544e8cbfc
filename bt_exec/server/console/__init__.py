"""The operator's console: the files in `static/`, and the routes that feed its pages.

The pages act through the public API. What they read comes from `/console/data`, which is private
to them: there every value is already text, because JavaScript would round a large number.
"""

from fastapi import APIRouter

from bt_exec.server.console import (
    activity,
    assets,
    edits,
    forecasts,
    forms,
    inbox_page,
    outcomes,
    roles,
    runs,
    safeguards,
    summary,
)

ROUTERS: list[APIRouter] = [
    *(part.router for part in (assets, summary, inbox_page, outcomes, forms, edits)),
    *(part.router for part in (runs, forecasts, safeguards, activity, roles)),
]
