"""A reasoner for any model that pydantic-ai can reach."""
