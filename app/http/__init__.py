"""What applies to every request: access, bodies and errors."""

import app.http.paths  # noqa: F401 (registers `{name:text}` before any route is declared)
