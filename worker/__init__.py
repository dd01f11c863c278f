"""Claims jobs, trains them and publishes their results."""
