"""What operators can ask for, a file each."""
