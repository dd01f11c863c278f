"""Why two nodes are close."""
