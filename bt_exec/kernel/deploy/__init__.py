"""Taking over a unit's state: what new code may change, and its migrations."""
