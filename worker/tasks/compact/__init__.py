"""Erases what no job serves any more. `task.py` has the steps in order."""
