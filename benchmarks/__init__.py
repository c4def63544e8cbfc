"""Units and scripts that measure speed. No test asserts on time."""
