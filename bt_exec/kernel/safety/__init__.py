"""What the gate consults: predicted worlds, budgets, switches, properties and roles."""
