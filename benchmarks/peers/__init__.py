"""Other ways to embed the same nodes, one a file."""
