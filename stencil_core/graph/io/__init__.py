"""A graph from and to a dict, a file and PyTorch Geometric."""
