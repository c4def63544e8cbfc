"""The one read model. Whatever shows a unit's state or ledger asks here."""
