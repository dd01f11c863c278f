"""What route handlers ask for."""

from typing import Annotated

from fastapi import Depends, Request

from app.store.store import Store


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


StoreDep = Annotated[Store, Depends(_store)]
