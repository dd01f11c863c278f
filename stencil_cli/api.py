"""Serves the API."""

import logging
import socket

import uvicorn

from app.errors import UnavailableError
from app.main import create_app
from app.store.store import Store

logger = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UnavailableError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None


def serve_api(store: Store, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    logger.info("Stencil is at http://%s:%d, with its routes at /docs", f"[{host}]" if ":" in host else host, port)
    app = create_app(store, is_stopping=lambda: server.should_exit)
    server: uvicorn.Server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
    )
    server.run([listener])
