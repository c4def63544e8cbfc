"""The rows of the table. Each function measures some, and says what they are held to."""
