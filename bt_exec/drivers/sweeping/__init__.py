"""What a prune drops from a ledger, wherever that is kept."""
