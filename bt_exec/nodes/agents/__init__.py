"""Nodes that ask reasoners, and carry out what they propose."""
