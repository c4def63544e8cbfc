"""The peers' programs. Each runs as a script, in an environment that has that peer alone."""
