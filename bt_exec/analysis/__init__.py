"""Checks that step the real kernel: the verifier, audits, replay and scenarios."""
