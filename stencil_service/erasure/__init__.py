"""Erasing nodes from all that is stored: `holders.py` finds them, and `steps.py` takes them out."""
