from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from app.http.errors import errors
from stencil_core.graph.example import example_job

router = APIRouter(tags=["jobs"])


class Access(BaseModel):
    only_reads: bool = Field(description="Whether the key is one of STENCIL_READ_KEYS.")


@router.get("/access", responses=errors(401, 403))
async def get_access(request: Request) -> Access:
    """What the key that was sent may do."""
    return Access(only_reads=request.state.only_reads)


@router.get("/example", responses=errors(401, 403))
def get_example() -> dict[str, Any]:
    """A body for `POST /jobs`, to try the service with. Its 300 papers, their authors and venues are synthetic."""
    return example_job()
