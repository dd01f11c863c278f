from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from app.deps import KEY
from app.health.readiness import OK
from app.http.errors import errors

router = APIRouter(tags=["operations"])


class Ready(BaseModel):
    status: Literal["ok", "unavailable"]
    checks: dict[str, str] = Field(description="For each dependency, `ok` or the trouble.")
    detail: str | None = None


@router.get("/health")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": OK, "service": "stencil"}


@router.get("/ready", response_model_exclude_none=True, responses={503: {"model": Ready}})
async def ready(request: Request, response: Response) -> Ready:
    """Whether the database, the artifact store and the broker answer."""
    checks = await request.app.state.readiness.check()
    if down := [name for name, outcome in checks.items() if outcome != OK]:
        response.status_code = 503
        return Ready(status="unavailable", checks=checks, detail=f"Not answering: {', '.join(down)}.")
    return Ready(status="ok", checks=checks)


@router.get("/metrics", response_class=PlainTextResponse, dependencies=[KEY], responses=errors(401, 403))
def metrics(request: Request) -> Response:
    """For Prometheus."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_LATEST)
