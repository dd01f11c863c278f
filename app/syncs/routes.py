from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from app.deps import StoreDep
from app.http.errors import errors
from app.http.fields import Name, Text
from app.syncs.schemas import SyncAnswer
from app.syncs.submission import submit_sync
from app.uploads.idempotency import KeyHeader
from app.uploads.openapi import as_tables, upload_body
from app.uploads.readers import ReadersDep
from app.uploads.spools import UploadDep
from stencil_service.syncs.progress import read_progress

_BODY = upload_body(as_tables(mapping="YAML or JSON that says what the columns of the whole source are."))

router = APIRouter(tags=["names"])


@router.post("/names/{name:text}/sync", status_code=202, responses=errors(413), openapi_extra=_BODY)
async def sync_name(
    store: StoreDep,
    readers: ReadersDep,
    upload: UploadDep,
    name: Name,
    response: Response,
    key: KeyHeader = None,
    force: Annotated[bool, Query(description="Even if the source has lost most of its rows.")] = False,
) -> SyncAnswer:
    """Make a name hold just what these tables hold, by one update. With no difference, no job is made."""
    sync_id = await readers.run(upload.size, submit_sync, name, upload, key, force)
    response.headers["Location"] = f"/syncs/{sync_id}"
    return await run_in_threadpool(get_sync, store, sync_id)


@router.get("/syncs/{sync_id}", responses=errors(404))
def get_sync(store: StoreDep, sync_id: Text) -> SyncAnswer:
    """It has succeeded once any difference is applied. `DELETE /graphs/{id}` removes one that has made no job."""
    with store.database.snapshot() as session:
        return SyncAnswer.model_validate(read_progress(session, sync_id), from_attributes=True)
