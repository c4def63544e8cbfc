"""Models, recordings, knowledge, MCP servers and traces. The names below are public.

Importing this needs no extra: a vendor's library is loaded when an object that uses it is made.
`bt_exec.adapters.gymnasium` is apart, since its wrapper is a subclass of Gymnasium's.
"""

from bt_exec.adapters.knowledge.folder import FolderKnowledge
from bt_exec.adapters.knowledge.index import MemoryKnowledge, SqliteKnowledge
from bt_exec.adapters.knowledge.provider import Knowledge, Passage
from bt_exec.adapters.knowledge.tool import search_tool
from bt_exec.adapters.mcp.result import McpResult
from bt_exec.adapters.mcp.server import McpServer
from bt_exec.adapters.models.reasoner import ModelReasoner
from bt_exec.adapters.otel.tracing import traced
from bt_exec.adapters.recordings import Playback, Recorder

__all__ = [
    "FolderKnowledge",
    "Knowledge",
    "McpResult",
    "McpServer",
    "MemoryKnowledge",
    "ModelReasoner",
    "Passage",
    "Playback",
    "Recorder",
    "SqliteKnowledge",
    "search_tool",
    "traced",
]
