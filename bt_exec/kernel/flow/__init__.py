"""The way through a step: intake, routing, reflexes, runs and the gate."""
