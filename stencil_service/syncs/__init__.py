"""Makes a name hold just what an upload of its whole source holds."""
