"""Inflates gzipped request bodies, and holds every body to its limit as it arrives."""

import re
import zlib
from collections.abc import AsyncIterator

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.paths import route_path
from stencil_service.settings import Settings

_UPLOAD_PATH = re.compile(r"/jobs(/estimate|/[^/]+/(extend|update))?|/graphs(/draft)?|/names/(?s:.+)/sync")
_PIECE_BYTES = 2**20
_GZIP = zlib.MAX_WBITS | 16


class BodyMiddleware:
    """Errors are `HTTPException`, the one kind that FastAPI lets through while it reads a body."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self.settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] not in ("POST", "PUT", "PATCH"):
            return await self.app(scope, receive, send)
        pieces = self._pieces(Request(scope, receive))
        is_read = False

        async def receive_decoded() -> Message:
            nonlocal is_read
            if is_read:
                return await receive()
            try:
                piece = await anext(pieces, None)
            except ClientDisconnect:
                return {"type": "http.disconnect"}
            is_read = piece is None
            return {"type": "http.request", "body": piece or b"", "more_body": not is_read}

        return await self.app(scope, receive_decoded, send)

    async def _pieces(self, request: Request) -> AsyncIterator[bytes]:
        is_upload = _UPLOAD_PATH.fullmatch(route_path(request.scope))
        setting = "max_body_bytes" if is_upload else "max_query_bytes"
        limit: int = getattr(self.settings, setting)
        too_large = HTTPException(
            413,
            f"The body is past the limit of {limit:,} bytes, which also holds after gunzip. "
            f"Send less, or raise STENCIL_{setting.upper()}.",
        )
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large

        async def limited(pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
            size = 0
            async for piece in pieces:
                if (size := size + len(piece)) > limit:
                    raise too_large
                yield piece

        encoding = request.headers.get("content-encoding", "identity").strip().lower()
        if encoding not in ("identity", "gzip", "x-gzip"):
            raise HTTPException(415, "The Content-Encoding is not supported. Send the body plain, or as gzip.")
        raw = limited(request.stream())
        async for piece in raw if encoding == "identity" else limited(_inflate(raw)):
            yield piece


async def _inflate(pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    inflater = zlib.decompressobj(_GZIP)
    try:
        async for piece in pieces:
            pending = piece
            while pending:
                if inflater.eof:  # one file may hold several members, as bgzip and `cat` make
                    inflater = zlib.decompressobj(_GZIP)
                yield inflater.decompress(pending, _PIECE_BYTES)
                pending = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    except zlib.error as error:
        raise HTTPException(
            422, f"The body is not valid gzip ({error}). Compress it again, or drop the Content-Encoding header."
        ) from None
    if not inflater.eof:
        raise HTTPException(422, "The gzip body is cut short. Send the whole file.")
