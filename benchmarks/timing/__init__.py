"""The sections of `speed.py`, each a module whose `run(plan)` gives Markdown, and what they share."""
