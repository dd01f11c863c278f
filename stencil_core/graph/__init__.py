"""Nodes, relations and metapaths. Nothing here imports torch."""
