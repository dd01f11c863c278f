"""Submitting, following and removing jobs."""
