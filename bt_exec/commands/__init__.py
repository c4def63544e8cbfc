"""What operators can ask for, a file each. `declaring` says what such a file holds."""
