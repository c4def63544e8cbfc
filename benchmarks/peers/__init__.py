"""The peers. Each `with_` program runs in an environment that has that peer alone."""
