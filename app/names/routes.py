from typing import Annotated

from fastapi import APIRouter, Query

from app.deps import StoreDep
from app.http.errors import errors
from app.http.fields import Name, Page
from app.http.parsing import JsonRoute
from app.names.schemas import HistoryAnswer, PinAnswer, PinList, PinRequest
from stencil_service.names import pins
from stencil_service.names.history import read_history

router = APIRouter(prefix="/names", tags=["names"], route_class=JsonRoute)


@router.get("")
def list_pinned_names(store: StoreDep, page: Annotated[Page, Query()]) -> PinList:
    with store.database.read() as session:
        found, total = pins.list_pins(session, page.limit, page.offset)
    return PinList(names=[PinAnswer(name=pin.name, job=pin.job_id or "") for pin in found], total=total)


@router.get("/{name:text}/history", responses=errors(404))
def get_history(store: StoreDep, name: Name, page: Annotated[Page, Query()]) -> HistoryAnswer:
    """The name's log, newest first: all that was accepted for it, and what became of each."""
    with store.database.snapshot() as session:
        return HistoryAnswer.of(name, read_history(session, name, page.limit, page.offset))


@router.put("/{name:text}", responses=errors(404, 409, 413))
def pin_name(store: StoreDep, name: Name, body: PinRequest) -> PinAnswer:
    """Make one job answer for a name, whatever is trained later. `default` answers queries that name no job."""
    return PinAnswer(name=name, job=pins.pin_name(store, name, body.job, restore_forgotten=body.restore_forgotten))


@router.delete("/{name:text}", status_code=204, responses=errors(404))
def free_name(store: StoreDep, name: Name) -> None:
    """Let the name serve its head again."""
    pins.free_name(store, name)
