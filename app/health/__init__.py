"""What operators ask of the service."""
