"""What is computed from finished vectors. Nothing here imports torch."""
