"""What applies to every request: access, bodies and errors."""
