"""The node catalogue, a file each. They are written on the context that a user's node gets."""
