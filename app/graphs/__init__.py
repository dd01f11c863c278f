"""Graphs that are uploaded once and trained many times."""
