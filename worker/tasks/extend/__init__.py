"""Applies an extension or an update to a trained job. `task.py` has the steps in order."""
