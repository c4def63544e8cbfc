"""Drivers feed the kernel and carry out its commands. None holds a rule of behaviour."""
