"""The executive: a unit on one machine, durable in one SQLite file."""
