"""The ways to put an answer's schema to a model."""

from typing import Literal

Output = Literal["native", "prompted", "tool"]
