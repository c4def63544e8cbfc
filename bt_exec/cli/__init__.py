"""The `bt-exec` command."""
