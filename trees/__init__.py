"""Reference applications, written on the public API only."""
