from tests.agents.fixtures import anywhere, simulated, steady

__all__ = ["anywhere", "simulated", "steady"]
