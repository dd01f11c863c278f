from typing import Any

from fastapi import APIRouter

from app.http.errors import errors
from stencil_core.graph.example import example_job

router = APIRouter(tags=["jobs"])


@router.get("/example", responses=errors(401, 403))
def get_example() -> dict[str, Any]:
    """A body for `POST /jobs`, to try the service with. Its 300 papers, their authors and venues are synthetic."""
    return example_job()
