from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from app.deps import StoreDep
from app.graphs.advice import draft, hops_of, suggest_metapaths
from app.graphs.schemas import EXAMPLE_GRAPH, Candidates, Draft, GraphAnswer, GraphList, GraphRequest, Hops
from app.graphs.submission import submit_graph
from app.http.errors import errors
from app.http.fields import Closed, Page, Text
from app.uploads.idempotency import KeyHeader
from app.uploads.openapi import BINARY, as_json, as_tables, upload_body
from app.uploads.readers import ReadersDep
from app.uploads.spools import UploadDep
from stencil_core.archive import is_archive
from stencil_core.errors import listing
from stencil_service.errors import InvalidError
from stencil_service.store import graphs

_BYTES_AN_EDGE = 32

router = APIRouter(prefix="/graphs", tags=["graphs"])


class Target(Closed):
    target: Text | None = None


@router.post(
    "",
    status_code=201,
    responses={202: {"model": GraphAnswer, "description": "A worker will read it"}, **errors(413)},
    openapi_extra=upload_body(
        as_json(GraphRequest, EXAMPLE_GRAPH),
        as_tables(mapping="YAML or JSON that says what the columns are."),
        {"application/octet-stream": {"schema": BINARY}},
    ),
)
async def upload_graph(
    store: StoreDep,
    readers: ReadersDep,
    upload: UploadDep,
    response: Response,
    key: KeyHeader = None,
    keep: Annotated[bool, Query(description="If false, the graph goes when its last job is deleted.")] = True,
) -> GraphAnswer:
    """Store a graph, for jobs to name by `graph_id`: JSON, tables with a mapping, or a file from `Graph.save`.

    The last two get 202, and a `status` to follow. A job may be submitted at once, and waits for its graph.
    """
    graph_id = await readers.run(upload.size, submit_graph, upload, key, keep)
    response.headers["Location"] = f"/graphs/{graph_id}"
    response.status_code = 202 if upload.body is None or is_archive(upload.body.open()) else 201
    return await run_in_threadpool(get_graph, store, graph_id)


@router.post(
    "/draft",
    responses=errors(413),
    openapi_extra=upload_body(
        as_tables(
            label="The column of labels, which is then never a link or a feature.",
            target="The node type that is to get vectors.",
            encoding="Of text files, if not UTF-8.",
        )
    ),
)
async def draft_mapping(readers: ReadersDep, upload: UploadDep) -> Draft:
    """Guess a mapping, to check and edit. The first rows of a text file are enough. Nothing is stored."""
    return await readers.advise(0, draft, upload)


@router.get("")
def list_graphs(store: StoreDep, page: Annotated[Page, Query()]) -> GraphList:
    """Newest first, with those that came inside a job."""
    with store.database.read() as session:
        found, total = graphs.list_graphs(session, page.limit, page.offset)
    return GraphList(graphs=list(map(GraphAnswer.of, found)), total=total)


@router.get("/{graph_id}", responses=errors(404))
def get_graph(store: StoreDep, graph_id: Text) -> GraphAnswer:
    with store.database.read() as session:
        return GraphAnswer.of(graphs.get_graph(session, graph_id))


@router.get("/{graph_id}/metapaths", responses=errors(404, 409))
async def list_metapaths(
    store: StoreDep, readers: ReadersDep, graph_id: Text, query: Annotated[Target, Query()]
) -> Candidates:
    """Candidates for a target type, ranked without labels. By default the target is the mapping's."""
    graph = await run_in_threadpool(get_graph, store, graph_id)
    if not (target := query.target or (graph.mapping or {}).get("target")):
        raise InvalidError(
            f"Give target=, the node type that is to get vectors. The types are: {listing(graph.nodes)}."
        )
    size = _BYTES_AN_EDGE * sum(relation.edges for relation in graph.relations)
    return await readers.advise(size, suggest_metapaths, graph_id, target)


@router.delete("/{graph_id}", status_code=204, responses=errors(404, 409))
def delete_graph(store: StoreDep, graph_id: Text) -> None:
    """Remove a graph that no job uses."""
    graphs.delete_graph(store, graph_id)


@router.get("/{graph_id}/hops", responses=errors(404, 409))
def list_hops(store: StoreDep, graph_id: Text) -> Hops:
    """What a job on this graph could `predict`."""
    with store.database.read() as session:
        return hops_of(graphs.require_read(graphs.get_graph(session, graph_id)))
