"""Serves the dashboard's one page and its files."""

import base64
import hashlib
import mimetypes
import re
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from app.http.access import ASSETS_PATH

_FOLDER = Path(__file__).parent
# Browsers ask before they reuse a file, so that an upgrade never mixes old modules with new.
_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}


class _Assets(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


def add_dashboard(app: FastAPI) -> None:
    page = (_FOLDER / "index.html").read_text(encoding="utf-8")
    headers = {**_HEADERS, "Content-Security-Policy": _policy(page), "Referrer-Policy": "same-origin"}
    # Browsers refuse a module of any other type, and some systems' own tables give one.
    for suffix in ".js", ".mjs":
        mimetypes.add_type("text/javascript", suffix)

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def dashboard() -> HTMLResponse:
        return HTMLResponse(page, headers=headers)

    app.mount(ASSETS_PATH, _Assets(directory=_FOLDER / "static"))


def _policy(page: str) -> str:
    # An import map cannot be a file of its own, so it is allowed by its hash.
    (import_map,) = re.findall(r'<script type="importmap">(.*?)</script>', page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    return "; ".join(
        [
            "default-src 'none'",
            f"script-src 'self' 'sha256-{digest}'",
            *(f"{kind}-src 'self'" for kind in ("style", "img", "font", "connect")),
            *(f"{directive} 'none'" for directive in ("base-uri", "form-action", "frame-ancestors")),
            "require-trusted-types-for 'script'",  # so that no text can be assigned as HTML
        ]
    )
