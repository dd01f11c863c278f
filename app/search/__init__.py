"""Questions about the nodes of a finished job."""
