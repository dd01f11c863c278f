"""The sections of `speed.py` and `serving.py`, each a module whose `run` gives Markdown, and what they share."""
