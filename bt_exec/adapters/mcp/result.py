"""What a call of an MCP tool gives back."""

from typing import Any

from pydantic import BaseModel


class McpResult(BaseModel):
    """`data` is the structured content, if any. In `text`, a picture or a sound is only named."""

    text: str = ""
    data: Any = None
