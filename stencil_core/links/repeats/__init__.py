"""Recommending where people come back to the same items, as in a grocer's shop.

A *purchase* is a link at one time, whatever the relation is called, and a *basket* is a source's purchases of one time.
"""
