"""Nodes with no children: guards, calls, questions and waits."""
