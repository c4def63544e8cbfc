"""Ways to look at what a unit did. All of them read the ledger."""
