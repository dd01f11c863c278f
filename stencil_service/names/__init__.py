"""What a name serves: its pin, and the extensions and updates that build on one another under it."""
