"""Compares an upload of a whole source with a name's graph."""
