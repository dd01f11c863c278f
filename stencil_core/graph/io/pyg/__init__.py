"""To and from PyTorch Geometric's `Data` and `HeteroData`. Only `writing` imports torch, and only when it is called."""
