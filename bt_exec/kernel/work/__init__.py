"""One step's work in progress: its transaction, its input's entry, and whom it must wake."""
