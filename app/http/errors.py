"""Maps errors to statuses, in one place. Every answer is `{"detail": text}`, and none echoes the request."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from stencil_core import StencilError
from stencil_core.errors import quote
from stencil_service.errors import (
    BusyError,
    ConflictError,
    InvalidError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
)
from stencil_service.store.reserve import MAKE_ROOM, NO_ROOM

_STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    InvalidError: 422,
    StencilError: 422,
    BusyError: 429,
    UnavailableError: 503,
}
_MEANINGS = {
    401: "The API key is missing or wrong",
    403: "A foreign Host or Origin, where no key is set",
    404: "No such job, graph or node",
    409: "Not ready, or not possible in this state",
    413: "Past a limit",
    422: "Bad input",
    429: "The queue is full",
    503: "A dependency is down, or a disk is full",
}
_PROBLEMS_SHOWN = 3
_RETRY_SECONDS = {429: "30", 503: "2"}


class Problem(BaseModel):
    detail: str


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The errors that a route declares."""
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    retry = {"Retry-After": _RETRY_SECONDS[status]} if status in _RETRY_SECONDS else {}
    return JSONResponse({"detail": detail}, status, {**retry, **(headers or {})})


def describe_validation(problems: Sequence[Any]) -> str:
    """Pydantic's findings as sentences, without the input."""
    return " ".join(map(_describe, problems[:_PROBLEMS_SHOWN]))


def _describe(finding: Mapping[str, Any]) -> str:
    *parents, last = finding["loc"] or ["body"]
    if finding["type"] == "extra_forbidden":
        return f"{_place(parents) or 'body'} has the unknown key {quote(last)}. Remove it; /docs lists the keys."
    if finding["type"] == "value_error":
        return f"{_place([*parents, last])}: {finding['ctx']['error']}"
    return f"{_place([*parents, last])}: {finding['msg']}."


def _place(parts: Sequence[int | str]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in parts).lstrip(".")


def handle_errors(app: FastAPI) -> None:
    async def known(_request: Request, error: Exception) -> JSONResponse:
        return problem(next(code for kind, code in _STATUSES.items() if isinstance(error, kind)), str(error))

    for kind in _STATUSES:
        app.add_exception_handler(kind, known)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, describe_validation(error.errors()))

    @app.exception_handler(OSError)
    async def no_room(_request: Request, error: OSError) -> JSONResponse:
        """An upload is spooled before any store sees it."""
        if error.errno not in NO_ROOM:
            raise error
        cause = f"The disk of the artifact folder or of the temporary one is full: {error.strerror}."
        return problem(503, f"{cause} {MAKE_ROOM}")

    @app.exception_handler(PoolTimeoutError)
    async def no_connection(_request: Request, _error: PoolTimeoutError) -> JSONResponse:
        return problem(503, "Every connection to the database is in use. Try again shortly.")
