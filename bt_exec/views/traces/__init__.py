"""The ledger as spans, in no vendor's terms. `adapters.otel` sends them."""
