"""Reads the bodies of jobs, extensions and updates, and hands them on. It runs in a reader's process."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from app.graphs.submission import Prepared, file_named, prepare_tables
from app.http.errors import describe_validation
from app.http.parsing import parse_json
from app.jobs.schemas import ExtensionForm, ExtensionRequest, JobRequest, UpdateForm, UpdateRequest
from app.uploads.idempotency import fingerprint_of
from app.uploads.spools import Upload
from stencil_core.graph.updating.update import Removal
from stencil_core.graph.values import as_object
from stencil_service.errors import InvalidError
from stencil_service.idempotency import RepeatedRequestError
from stencil_service.jobs.estimates import Estimate, estimate_job
from stencil_service.jobs.extensions import Addition, addition_of, extendable_job, queue_extension
from stencil_service.jobs.mappings import first_mapping, for_columns_sent
from stencil_service.jobs.specs import JobSpec, Request, make_spec
from stencil_service.jobs.submission import admit, queue_job
from stencil_service.jobs.updates import removal_file, updatable_job, update_of
from stencil_service.store.artifacts import upload_key
from stencil_service.store.models import Job
from stencil_service.store.store import Store
from stencil_tables import parse_mapping

Body = TypeVar("Body", bound=BaseModel)


def submit_job(store: Store, upload: Upload, idempotency_key: str | None) -> str:
    """The id of the job that this request made, now or when it was first sent."""
    fingerprint = fingerprint_of(upload, idempotency_key)
    try:
        with store.database.read() as session:
            admit(store, session, fingerprint)  # before the body is parsed, which may take long
        return queue_job(store, _job_spec(store, upload), fingerprint)
    except RepeatedRequestError as repeat:
        return repeat.first_id


def submit_extension(store: Store, job_id: str, upload: Upload, idempotency_key: str | None) -> str:
    """Likewise."""
    fingerprint = fingerprint_of(upload, idempotency_key, scope=job_id)
    try:
        parent = extendable_job(store, job_id, fingerprint)
        name, addition = (_of_json if upload.body else _of_tables)(store, parent, upload)
        return queue_extension(store, parent, name, addition, fingerprint)
    except RepeatedRequestError as repeat:
        return repeat.first_id


def submit_update(store: Store, reference: str, upload: Upload, idempotency_key: str | None) -> str:
    """Likewise."""
    fingerprint = fingerprint_of(upload, idempotency_key, scope=f"{reference}/update")
    try:
        parent = updatable_job(store, reference, fingerprint)
        name, layer = (_update_of_json if upload.body else _update_of_tables)(store, parent, upload)
        return queue_extension(store, parent, name, layer, fingerprint)
    except RepeatedRequestError as repeat:
        return repeat.first_id


def estimate_upload(store: Store, upload: Upload) -> Estimate:
    return estimate_job(store, _job_spec(store, upload))


def _job_spec(store: Store, upload: Upload) -> JobSpec:
    body = _validated(JobRequest, parse_json(upload.json_bytes(), store.settings))
    return make_spec(store, Request(**dict(body)))


def _of_json(store: Store, parent: Job, upload: Upload) -> tuple[str | None, Addition]:
    body = _validated(ExtensionRequest, parse_json(upload.json_bytes(), store.settings))
    return body.name, addition_of(store, parent, body.graph)


def _update_of_json(store: Store, parent: Job, upload: Upload) -> tuple[str | None, Addition]:
    body = _validated(UpdateRequest, parse_json(upload.json_bytes(), store.settings))
    return body.name, update_of(store, parent, body.name, body.graph, body.remove)


def _of_tables(store: Store, parent: Job, upload: Upload) -> tuple[str | None, Addition]:
    form = _validated(ExtensionForm, upload.fields, "The form")
    return form.name, Addition(*_tables(store, parent, upload, form, is_update=False))


def _update_of_tables(store: Store, parent: Job, upload: Upload) -> tuple[str | None, Addition]:
    form = _validated(UpdateForm, upload.fields, "The form")
    given = form.remove and parse_json(
        form.remove.encode() if isinstance(form.remove, str) else form.remove, store.settings
    )
    if not (upload.files or form.mapping):
        return form.name, update_of(store, parent, form.name, None, given or None)
    removal, (stored, files) = Removal.read(given or {}), _tables(store, parent, upload, form, is_update=True)
    stored.removes_nodes = bool(removal.nodes)
    return form.name, Addition(stored, files | {upload_key(stored.id, len(files)): removal_file(removal)})


def _tables(store: Store, parent: Job, upload: Upload, form: ExtensionForm, *, is_update: bool) -> Prepared:
    sent = {name: file.path for name, file in upload.files.items()}
    mapping = first_mapping(store, parent, sent) if form.mapping is None else parse_mapping(form.mapping)
    stored, files = prepare_tables(upload, mapping, store.settings, standalone=False, is_update=is_update)
    if form.mapping is None:
        paths = {name: file_named(upload.files, name).path for name in mapping.files}
        mapping, lacking = for_columns_sent(mapping, paths, is_update=is_update)
        stored.mapping = mapping.to_dict()
        stored.summary["warnings"] += lacking
    return stored, files


def _validated(model: type[Body], value: Any, place: str = "The body") -> Body:
    # Pydantic would report every unknown key of a million, and suggest no spelling; this stops at the first.
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    given = as_object(value, place, required, [name for name in model.model_fields if name not in required])
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise InvalidError(describe_validation(error.errors(include_input=False))) from None
