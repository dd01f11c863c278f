from fastapi import APIRouter
from sqlalchemy import select

from app.deps import StoreDep

router = APIRouter(tags=["operations"])


@router.get("/health")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/ready")
def ready(store: StoreDep) -> dict[str, str]:
    """The database and the artifact store answer."""
    with store.database.read() as session:
        session.execute(select(1))
    store.artifacts.check()
    return {"status": "ok"}
