"""Erasing nodes from all that is stored."""
