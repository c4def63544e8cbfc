from tests.agents.fixtures import anywhere, steady

__all__ = ["anywhere", "steady"]
