"""Large request bodies, which are read outside the process that answers queries."""
