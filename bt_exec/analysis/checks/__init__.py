"""What `bt-exec check` looks for in a unit that builds. Each file is one check."""
