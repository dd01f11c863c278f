"""`POST /names/{name}/sync`, and how to follow it."""
