"""The header by which a request may safely be sent again."""

from typing import Annotated

from fastapi import Header

from app.http.fields import Name
from app.uploads.spools import Upload
from stencil_service.idempotency import Fingerprint

KeyHeader = Annotated[Name | None, Header(alias="Idempotency-Key")]


def fingerprint_of(upload: Upload, key: str | None, scope: str = "") -> Fingerprint:
    """`scope` is what else makes the request, besides its body."""
    if not key:  # then no digest is needed, which saves reading the body
        return Fingerprint(key, request_digest="")
    return Fingerprint(key, request_digest=scope + upload.digest())
