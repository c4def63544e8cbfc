"""Serves a unit's gateways over MCP.

`stdio` and `http` are the transports, and say who calls. `protocol` answers MCP's methods, with
the words of `tools`. `calls` asks for each call, waits for it, and leaves or withdraws it.
"""
