"""Reading JSON as people save it."""
