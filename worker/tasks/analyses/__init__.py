"""Clusters, maps, duplicates and outliers."""
