from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.deps import StoreDep
from app.http.errors import errors
from app.http.fields import Closed, Name, Page, Text
from app.http.parsing import JsonRoute
from stencil_service.names import pins

router = APIRouter(prefix="/names", tags=["names"], route_class=JsonRoute)


class PinRequest(Closed):
    job: Text = Field(description="The id of a succeeded job, or a name, for the job that answers for it now.")


class PinAnswer(BaseModel):
    name: str
    job: str


class PinList(BaseModel):
    names: list[PinAnswer]
    total: int


@router.get("")
def list_pinned_names(store: StoreDep, page: Annotated[Page, Query()]) -> PinList:
    with store.database.read() as session:
        found, total = pins.list_pins(session, page.limit, page.offset)
    return PinList(names=[PinAnswer(name=pin.name, job=pin.job_id) for pin in found], total=total)


@router.put("/{name:text}", responses=errors(404, 409, 413))
def pin_name(store: StoreDep, name: Name, body: PinRequest) -> PinAnswer:
    """Make one job answer for a name, whatever is trained later. `default` answers queries that name no job."""
    return PinAnswer(name=name, job=pins.pin_name(store, name, body.job).job_id)


@router.delete("/{name:text}", status_code=204, responses=errors(404))
def free_name(store: StoreDep, name: Name) -> None:
    """Let the name follow its last succeeded job again."""
    pins.free_name(store, name)
