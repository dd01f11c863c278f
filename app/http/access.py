"""Decides who may call the API, before any of a body is read."""

import hashlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from app.http.errors import problem
from app.http.paths import route_path
from stencil_service.settings import Settings

STATIC_PATH = "/static"
ASSETS_PATH = "/assets"
_OPEN_PATHS = ("/", "/health", "/ready", "/docs", "/openapi.json")
_BATCH_QUERIES = ("/embeddings", "/neighbors", "/classify", "/regress", "/recommend", "/links/score")


def is_reading(request: Request) -> bool:
    is_batch_query = request.method == "POST" and route_path(request.scope) in _BATCH_QUERIES
    return is_batch_query or request.method in ("GET", "HEAD")


class AccessMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self.settings = settings
        self._full_keys, self._read_keys = (
            [_digest(key.get_secret_value().encode()) for key in keys]
            for keys in (settings.api_keys, settings.read_keys)
        )
        self._allowed_hosts = {"localhost", *(host.lower() for host in settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            Request(scope).state.only_reads = False
            refusal = (self._check_key if self._full_keys or self._read_keys else self._check_site)(Request(scope))
        await (refusal or self.app)(scope, receive, send)

    def _check_key(self, request: Request) -> Response | None:
        path = route_path(request.scope)
        if path in _OPEN_PATHS or path.startswith((f"{STATIC_PATH}/", f"{ASSETS_PATH}/")):
            return None
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        given = _digest(key.strip().encode("latin-1")) if scheme.lower() == "bearer" else b""
        if _is_among(given, self._full_keys):
            return None
        if _is_among(given, self._read_keys):
            request.state.only_reads = True
            return None if is_reading(request) else problem(403, "This key only reads. Use one from STENCIL_API_KEYS.")
        detail = "The API key is missing or wrong. Send it in the header Authorization: Bearer KEY."
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})

    def _check_site(self, request: Request) -> Response | None:
        """With no key, this is what keeps a web page from driving the service through a visitor's browser."""
        host = request.headers.get("host", "").lower()
        if not self._is_own(host):
            return problem(403, "The Host is foreign. Add it to STENCIL_ALLOWED_HOSTS, or set STENCIL_API_KEYS.")
        origin = request.headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return problem(403, "The Origin is foreign. Call the API from a server, or from its own pages.")
        return None

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            # A page can rebind its own name to this machine, but not an address.
            return (
                name in self._allowed_hosts
                or ipaddress.ip_address(name).is_loopback
                or self.settings.allow_unauthenticated
            )
        except ValueError:
            return False


def _is_among(given: bytes, digests: list[bytes]) -> bool:
    """Digests are all one length, and every one is compared, so the time taken tells nothing."""
    return sum(hmac.compare_digest(given, known) for known in digests) > 0


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
