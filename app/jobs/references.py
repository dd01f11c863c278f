"""Finds the job that a path means, by its id or by a name."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Path
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.deps import StoreDep
from app.http.fields import Text
from app.http.paths import route_path
from stencil_service.errors import UnavailableError
from stencil_service.names import references
from stencil_service.store.store import Store

_PREFIX = "/jobs/"
_MOST_SEGMENTS_AFTER = 3  # as in labels/{name}/predictions


async def _reference(job_id: Annotated[Text, Path(description="A job's id, or a name.")]) -> str:
    return unquote(job_id)


JobReference = Annotated[str, Depends(_reference)]
"""The id or the name, as it was sent."""


def _job_id(store: StoreDep, reference: JobReference) -> str:
    return references.job_meant(store, reference)


JobId = Annotated[str, Depends(_job_id)]


class JobPathMiddleware:
    """Makes the id or name in `/jobs/{job_id}/…` one segment, escaped again for `JobReference` to undo.

    Paths are decoded before they are routed, so the slashes of a name would otherwise divide it.
    """

    def __init__(self, app: ASGIApp, store: Store, routers: Sequence[APIRouter]) -> None:
        self.app = app
        self._store = store
        routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
        self._routes = [route for route in routes if route.path.startswith(_PREFIX + "{job_id}")]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and route_path(scope).startswith(_PREFIX):
            start = scope["path"].removesuffix(route_path(scope)) + _PREFIX
            segments = [unquote(segment) for segment in scope["raw_path"].split(b"/")[start.count("/") :]]
            if segments:
                reference, rest = await self._divided(scope["method"], segments)
                escaped = reference.replace("%", "%25").replace("/", "%2F")
                scope["path"] = start + "/".join([escaped, *rest])
        await self.app(scope, receive, send)

    async def _divided(self, method: str, segments: list[str]) -> tuple[str, list[str]]:
        """The id or name, and the segments after it.

        A name's slashes may have come unescaped, or a proxy may have decoded them. Then the shortest name counts that
        exists and leaves a route, so `DELETE /jobs/shop/labels/a` removes a label set of `shop`, and never a job.
        """
        lengths = range(max(1, len(segments) - _MOST_SEGMENTS_AFTER), len(segments) + 1)
        routed = [length for length in lengths if self._has_route(method, segments[length:])]
        # The first segment is tried last even so, for the router's own answer to a wrong method or route.
        readings = {"/".join(segments[:length]): segments[length:] for length in [*routed, 1]}
        reference = next(iter(readings))
        if len(readings) > 1 and "\0" not in "".join(segments):  # Postgres cannot look for a NUL
            with suppress(UnavailableError):  # which the route then meets too, and reports
                known = await run_in_threadpool(references.first_known, self._store, list(readings))
                reference = known or reference
        return reference, readings[reference]

    def _has_route(self, method: str, rest: list[str]) -> bool:
        path = _PREFIX + "/".join(["id", *rest])
        return any(method in (route.methods or ()) and route.path_regex.match(path) for route in self._routes)
