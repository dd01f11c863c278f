"""Trains a job. `task.py` has the steps in order."""
