from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.deps import StoreDep
from app.http.errors import errors
from app.http.fields import Closed, Text
from app.http.parsing import JsonRoute
from app.jobs.references import JobReference
from stencil_service.erasure.steps import Stage, erase

router = APIRouter(prefix="/jobs", tags=["jobs"], route_class=JsonRoute)


class EraseRequest(Closed):
    nodes: list[Text] = Field(min_length=1, description="Their ids.")
    type: Text | None = Field(None, description="By default, the job's target.")
    dry_run: bool = Field(False, description="Only list what holds them.")


class HoldingJob(BaseModel):
    id: str
    name: str | None
    status: str
    obstacle: str | None = Field(description="Why it cannot be deleted, and what to do.")


class EraseAnswer(BaseModel):
    status: Stage
    detail: str = Field(description="The status in words: what is waited for, or what to do.")
    job: str = Field(description="The job that stays: the latest of the name, or else the one that was asked.")
    type: str
    served: list[str] = Field(description="The ids that this job still has. Remove them by an update first.")
    unknown: list[str] = Field(description="The ids of which nothing is stored, and which the name never forgot.")
    jobs: list[HoldingJob] = Field(description="The jobs that held the nodes when the request came.")
    graphs: list[str] = Field(description="The kept uploads that did. They stay, and lose the nodes.")
    deleted: list[str] = Field(description="The jobs that this request deleted.")


@router.post("/{job_id}/erase", responses=errors(404, 409, 413))
def erase_nodes(store: StoreDep, job_id: JobReference, body: EraseRequest) -> EraseAnswer:
    """Delete the jobs that still hold removed nodes, and erase those from storage. Send it again while `erasing`."""
    erasure = erase(store, job_id, body.type, body.nodes, is_dry_run=body.dry_run)
    return EraseAnswer.model_validate(erasure, from_attributes=True)
