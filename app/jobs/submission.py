"""Reads the bodies of jobs, extensions and updates, and queues them. It runs in a child process of the API."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from app.graphs.submission import file_named, prepare_tables
from app.http.errors import describe_validation
from app.http.parsing import parse_json
from app.jobs.schemas import ExtensionForm, ExtensionRequest, JobRequest, UpdateForm, UpdateRequest
from app.uploads.idempotency import fingerprint_of
from app.uploads.spools import Upload
from stencil_core.graph.updating.update import Removal
from stencil_core.graph.values import as_object
from stencil_service.errors import InvalidError
from stencil_service.idempotency import Fingerprint, RepeatedRequestError
from stencil_service.jobs.estimates import Estimate, estimate_job
from stencil_service.jobs.layers import (
    changeable_job,
    extension_layer,
    job_to_change,
    queue_layer,
    removal_file,
    update_layer,
)
from stencil_service.jobs.mappings import first_mapping, for_columns_sent
from stencil_service.jobs.specs import JobSpec, Request, make_spec
from stencil_service.jobs.submission import admit, queue_job
from stencil_service.names.references import job_meant
from stencil_service.store.artifacts import upload_key
from stencil_service.store.graphs import NewGraph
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


def submit_extension(store: Store, reference: str, upload: Upload, idempotency_key: str | None) -> str:
    """The id of the job that extends `reference`, an id or a name, made now or when this request was first sent."""
    fingerprint = fingerprint_of(upload, idempotency_key, scope=reference)
    try:
        parent = changeable_job(store, _job_id(store, reference, fingerprint), fingerprint)
        if upload.body:
            body = _json_body(ExtensionRequest, store, upload)
            name = body.name
            layer = extension_layer(store, parent, name, body.graph)
        else:
            form = _validated(ExtensionForm, upload.fields, "The form")
            name = form.name
            layer = _layer_of_tables(store, parent, upload, form, is_update=False)
        return queue_layer(store, parent, name, layer, fingerprint)
    except RepeatedRequestError as repeat:
        return repeat.first_id


def submit_update(store: Store, reference: str, upload: Upload, idempotency_key: str | None) -> str:
    """The id of the job that updates `reference`, an id or a name, made now or when this request was first sent."""
    fingerprint = fingerprint_of(upload, idempotency_key, scope=f"{reference}/update")
    try:
        parent = changeable_job(store, _job_id(store, reference, fingerprint), fingerprint)
        if upload.body:
            body = _json_body(UpdateRequest, store, upload)
            name = body.name
            layer = update_layer(store, parent, name, body.graph, body.remove)
        else:
            form = _validated(UpdateForm, upload.fields, "The form")
            name = form.name
            layer = _update_layer_of_form(store, parent, upload, form)
        return queue_layer(store, parent, name, layer, fingerprint)
    except RepeatedRequestError as repeat:
        return repeat.first_id


def estimate_upload(store: Store, upload: Upload) -> Estimate:
    return estimate_job(store, _job_spec(store, upload))


def _job_id(store: Store, reference: str, fingerprint: Fingerprint) -> str:
    """A request that is sent again is known by its reference, whatever job that means by now."""
    with store.database.read() as session:
        fingerprint.require_new(session, Job)
    return job_meant(store, reference)


def _job_spec(store: Store, upload: Upload) -> JobSpec:
    body = _json_body(JobRequest, store, upload)
    return make_spec(store, Request(**dict(body)))


def _update_layer_of_form(store: Store, parent: Job, upload: Upload, form: UpdateForm) -> NewGraph:
    remove = None
    if form.remove:
        content = form.remove.encode() if isinstance(form.remove, str) else form.remove
        remove = parse_json(content, store.settings) or None
    if not upload.files and not form.mapping:  # it only removes, so there are no tables for a worker to read
        return update_layer(store, parent, form.name, graph=None, remove=remove)

    removal = Removal.read(remove or {})
    stored, tables = _layer_of_tables(store, parent, upload, form, is_update=True)
    stored.removes_nodes = bool(removal.nodes)
    removal_key = upload_key(stored.id, len(tables))  # the worker looks for it after the last table
    return NewGraph(stored, {**tables, removal_key: removal_file(removal)})


def _layer_of_tables(store: Store, parent: Job, upload: Upload, form: ExtensionForm, *, is_update: bool) -> NewGraph:
    """The tables are only stored, with their mapping. A worker reads them."""
    if form.mapping is not None:
        mapping = parse_mapping(form.mapping)
        return prepare_tables(upload, mapping, store.settings, standalone=False, is_update=is_update)

    mapping = first_mapping(store, job_to_change(store, parent, form.name), upload.files)
    layer = prepare_tables(upload, mapping, store.settings, standalone=False, is_update=is_update)
    mapped_files = {name: file_named(upload.files, name) for name in mapping.files}
    narrowed, warnings = for_columns_sent(mapping, mapped_files, is_update=is_update)
    layer.stored.mapping = narrowed.to_dict()
    layer.stored.summary["warnings"] += warnings
    return layer


def _json_body(model: type[Body], store: Store, upload: Upload) -> Body:
    value = parse_json(upload.json_bytes(), store.settings)
    return _validated(model, value, "The body")


def _validated(model: type[Body], value: Any, place: str) -> Body:
    # Pydantic would report every unknown key of a million, and suggest no spelling; this stops at the first.
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    optional = [name for name in model.model_fields if name not in required]
    given = as_object(value, place, required, optional)
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise InvalidError(describe_validation(error.errors(include_input=False))) from None
