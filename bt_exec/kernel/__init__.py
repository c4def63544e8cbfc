"""The pure kernel. Start at `step.py`.

Nothing here does I/O, reads a clock or draws a random number, and nothing names a node class.
State comes in through a view, time comes in with the event, and effects go out as data.
"""
