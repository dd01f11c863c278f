from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.deps import StoreDep
from app.graphs.schemas import EXAMPLE_GRAPH, GraphAnswer, GraphList, GraphRequest
from app.graphs.submission import submit_graph
from app.http.errors import errors
from app.http.fields import Page, Text
from app.store import graphs
from app.uploads.isolation import ReaderDep
from app.uploads.openapi import json_body

router = APIRouter(prefix="/graphs", tags=["graphs"])


@router.post("", status_code=201, responses=errors(413), openapi_extra=json_body(GraphRequest, EXAMPLE_GRAPH))
async def upload_graph(reader: ReaderDep, response: Response) -> GraphAnswer:
    """Store a graph, for jobs to name by `graph_id`."""
    graph = await reader.run(submit_graph)
    response.headers["Location"] = f"/graphs/{graph.id}"
    return graph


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


@router.delete("/{graph_id}", status_code=204, responses=errors(404, 409))
def delete_graph(store: StoreDep, graph_id: Text) -> None:
    """Remove a graph that no job uses."""
    graphs.delete_graph(store, graph_id)
