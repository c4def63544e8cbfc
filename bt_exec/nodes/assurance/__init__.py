"""What keeps a unit safe whatever its planners propose: Subsume and Simplex."""
