"""Recommendations and the scores of links."""
