"""A job's nodes and their neighbours, by vector or by content."""
