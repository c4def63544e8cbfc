"""The plant as an application, for the command."""

from tests.retention.plant import looping

unit = looping()
