"""A call from its proposal until it is settled: phases, attempts, approvals and doubt."""
