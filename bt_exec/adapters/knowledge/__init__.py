"""Knowledge providers, and the tool through which a tree or an agent searches one."""
