"""Clusters and maps of a job's vectors, which a worker makes on request."""
