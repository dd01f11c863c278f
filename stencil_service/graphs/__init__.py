"""A job's graph as the API holds it, to answer questions about its edges."""
