"""Keeps some of the API's threads and database connections from queries, so that no number of them holds up a write."""

import asyncio
import inspect
from collections.abc import AsyncIterator
from contextlib import nullcontext

import anyio
from fastapi import Depends, Request

from app.http.access import is_reading
from stencil_service.store.database import Database

_KEPT_FOR_WRITES = 4


def query_turns(database: Database) -> asyncio.Semaphore:
    threads = int(anyio.to_thread.current_default_thread_limiter().total_tokens)
    return asyncio.Semaphore(min(threads, database.most_connections) - _KEPT_FOR_WRITES)


async def _query_turn(request: Request) -> AsyncIterator[None]:
    # A route that is async waits without a thread: for its turn in a child process, or for a job's next event.
    endpoint = request.scope["endpoint"]
    is_async = inspect.iscoroutinefunction(endpoint) or inspect.isasyncgenfunction(endpoint)
    async with request.app.state.query_turns if is_reading(request) and not is_async else nullcontext():
        yield


QUERY_TURN = Depends(_query_turn, scope="function")
