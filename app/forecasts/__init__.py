"""What goes with questions about the future: the tables to ask about, rankings, and a node's events."""
