"""Reusable reflexes, written on the public API only."""
