"""Claims tasks, starts a process for each on its device, and keeps its lease meanwhile."""
