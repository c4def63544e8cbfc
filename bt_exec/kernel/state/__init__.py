"""What is stored: records, the keys that they are under, and the world."""
