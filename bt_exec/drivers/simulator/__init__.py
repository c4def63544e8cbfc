"""The driver with a virtual clock, which keeps its state in memory."""
