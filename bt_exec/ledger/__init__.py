"""What the ledger holds: the inputs of steps, typed facts, and the codes of reasons."""
