"""Refuses what would store more while the disk is full, before its body is read."""

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from app.deps import StoreDep
from app.http.access import is_reading


async def _require_room(request: Request, store: StoreDep) -> None:
    makes_room = request.method == "DELETE" or request.scope["route"].path.endswith("/cancel")
    if not makes_room and not is_reading(request):
        await run_in_threadpool(store.database.require_room)


ROOM = Depends(_require_room)
