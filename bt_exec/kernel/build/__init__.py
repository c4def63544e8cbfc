"""A unit, checked and bound. It holds nothing of any run."""
