"""Mounts a run on its tree and ticks it, through the interface in `bt_exec.sdk`."""
