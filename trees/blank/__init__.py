"""A start for your own application.

`app.py` is all of it, `examples.py` is what the verifier explores, and `python -m pytest` tests it.
"""

from trees.blank.app import unit

__all__ = ["unit"]
