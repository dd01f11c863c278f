"""Questions about the future, on four public databases and a generated one."""
