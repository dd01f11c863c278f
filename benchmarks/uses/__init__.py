"""How good the answers are that are built on the vectors: for new nodes, for recommending and from few labels."""
