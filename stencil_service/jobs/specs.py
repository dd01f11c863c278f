"""What a job is to be: what was asked for, completed from the job that it starts from and held to the limits."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from stencil_core import Config, Graph
from stencil_core.config import overrides_in
from stencil_core.graph.metapaths import alone
from stencil_service.errors import ConflictError, InvalidError, NotFoundError
from stencil_service.limits import read_graph_within, require_within
from stencil_service.names.stored_log import read_log
from stencil_service.settings import Settings
from stencil_service.store.graphs import get_graph, layers_of
from stencil_service.store.jobs import answering_job, get_job
from stencil_service.store.models import Job, StoredGraph
from stencil_service.store.store import Store


@dataclass(frozen=True, kw_only=True)
class Request:
    """None means not given."""

    name: str | None = None
    graph: Any = None
    """A `graph` object, still unread."""
    graph_id: str | None = None
    target: str | None = None
    metapaths: list[Any] | None = None
    predict: str | Literal[False] | None = None
    config: dict[str, Any] | None = None
    start_from: str | None = None
    align: bool = True


@dataclass(frozen=True)
class JobSpec:
    name: str | None
    graph: Graph | StoredGraph
    target: str
    metapaths: list[Any]
    """This, `target` or both may be empty, so long as one of them or `predict` is not."""
    predict: str | None
    config: Config
    start_from: str | None
    align: bool
    inherits_graph: bool
    """Whether `graph` is that of `start_from`, since the request had none."""


def make_spec(store: Store, request: Request) -> JobSpec:
    inherits_graph = request.graph is None and not request.graph_id
    previous = _previous(store, request)
    if previous:
        request = _inheriting(store, request, previous)
    if (request.graph is None) == (request.graph_id is None):
        raise InvalidError("The body must have exactly one of graph and graph_id.")
    config = _config(request, previous, store.settings)
    specs = request.metapaths or []
    target = request.target or ""
    require_within(store.settings, "max_metapaths", len(specs), "The number of metapaths", InvalidError)
    graph: Graph | StoredGraph
    predict = request.predict or None
    if request.graph_id is None:
        graph = read_graph_within(store.settings, request.graph)
    else:
        with store.database.read() as session:
            graph = get_graph(session, request.graph_id)
        if not (specs or target):
            target = (graph.mapping or {}).get("target", "")
        if request.predict is None:
            predict = (graph.mapping or {}).get("predict")
    if not (specs or target or predict):
        raise InvalidError(
            "The body lacks the key 'metapaths'. Add it, or give a 'target' type or a hop to 'predict' to have them "
            "chosen."
        )
    start_from = previous.id if previous else None
    return JobSpec(request.name, graph, target, specs, predict, config, start_from, request.align, inherits_graph)


def _previous(store: Store, request: Request) -> Job | None:
    if request.start_from is None:
        return None
    with store.database.read() as session:
        try:
            previous = answering_job(session, request.start_from)
        except (NotFoundError, ConflictError):
            # So that one request serves for the first run and for all later ones.
            if request.start_from == request.name and (request.graph is not None or request.graph_id):
                return None
            raise
        # Under a pin, the name serves an earlier job than its head. A retrain of that would lose a later upload.
        is_by_own_name = request.start_from == previous.name and request.name in (None, previous.name)
        head_id = read_log(session, request.start_from).head_job if is_by_own_name else None
        return get_job(session, head_id) if head_id else previous


def _inheriting(store: Store, request: Request, previous: Job) -> Request:
    """A retrain takes from the job before it whatever its own request is silent on."""
    has_same_target = request.target in (None, previous.target_type)
    if has_same_target and not request.metapaths and previous.metapath_specs == [alone(previous.target_type)]:
        request = replace(request, target=previous.target_type)
        inherited_metapaths = None  # the graph may have gained some, so they are chosen again
    else:
        inherited_metapaths = previous.metapath_specs if has_same_target else None
    given_config = {key: value for key, value in (request.config or {}).items() if value is not None}
    return replace(
        request,
        name=request.name or previous.name,
        graph_id=request.graph_id or (previous.graph_id if request.graph is None else None),
        metapaths=request.metapaths or inherited_metapaths,
        predict=_inherited_predict(store, previous) if request.predict is None else request.predict,
        config=overrides_in(previous.config) | given_config,
    )


def _inherited_predict(store: Store, previous: Job) -> str | Literal[False] | None:
    """A job that predicts nothing, though its mapping does, was told not to."""
    if previous.predict:
        return previous.predict
    mapping = layers_of(store, previous.graph_id)[0].mapping or {}
    return False if mapping.get("predict") else None


def _config(request: Request, previous: Job | None, settings: Settings) -> Config:
    config = Config.create(**request.config or {})
    require_within(settings, "max_dimensions", config.dimensions, "config.dimensions", InvalidError)
    require_within(settings, "max_steps", config.steps, "config.steps", InvalidError)
    width = previous.config["dimensions"] if previous else config.dimensions
    if width != config.dimensions:
        raise InvalidError(
            f"start_from has {width} dimensions, and this job {config.dimensions}, so they cannot be aligned. "
            f"Set config.dimensions to {width}."
        )
    return config
