"""Names that are pinned to a job."""
