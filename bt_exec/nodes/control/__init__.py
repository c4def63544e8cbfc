"""Nodes that decide when their children run."""
