"""What a node or a monitor is written on. Built-in ones use nothing else of the kernel."""
