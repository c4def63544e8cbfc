"""Asks a model on an OpenAI-compatible server for native structured output."""

import os
from typing import Any

import bt_exec as bt
from trees.refund_desk.web import post_json

TIMEOUT = 60


def complete(model: str, prompt: bt.Prompt[Any]) -> str:
    base = os.environ.get("OPENAI_BASE_URL")
    if not base:
        raise bt.Refused("REFUND_MODEL is set, so set OPENAI_BASE_URL too")
    key = os.environ.get("OPENAI_API_KEY")
    schema = prompt.answers.model_json_schema() | {"additionalProperties": False}
    request = {
        "model": model,
        "messages": [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.case.model_dump_json()},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": prompt.name, "schema": schema, "strict": True},
        },
    }
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        answer = post_json(f"{base.rstrip('/')}/chat/completions", request, headers, TIMEOUT)
    except bt.Busy:
        raise
    except bt.Refused as refusal:
        # Asking again does no harm, so every failure gets the assessor's three tries.
        raise bt.Busy(str(refusal)) from None
    return str(answer["choices"][0]["message"]["content"])
