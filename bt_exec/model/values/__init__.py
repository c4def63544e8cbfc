"""Users' values: how they are stored exactly, and how their secrets are kept from view."""
