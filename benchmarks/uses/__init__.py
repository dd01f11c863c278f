"""How good the vectors are of nodes that arrive or change after training."""
