"""A job's clusters, maps, duplicates and outliers, which a worker makes on request."""
