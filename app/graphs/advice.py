"""Suggests what a user would otherwise have to write: a mapping for tables, and metapaths for a graph."""

from scipy import sparse

from app.graphs.schemas import Candidate, Candidates, Draft, Hops, NamedHop
from app.uploads.spools import Upload
from stencil_core import Graph
from stencil_core.graph.metapaths import all_hops, name_of
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.ranking import rank_metapaths
from stencil_core.graph.relations import Relation
from stencil_core.graph.values import as_object, as_text
from stencil_service.errors import InvalidError
from stencil_service.limits import require_unpacked_within
from stencil_service.store.graphs import load_graph
from stencil_service.store.models import StoredGraph
from stencil_service.store.store import Store
from stencil_tables import draft_mapping, write_mapping


def draft(store: Store, upload: Upload) -> Draft:
    if upload.body:
        raise InvalidError("The body must be a multipart form with the tables, as from curl -F files=@table.csv.")
    fields = as_object(upload.fields, "The form", required=(), optional=("label", "target", "encoding"))
    options = {name: as_text(value, name) for name, value in fields.items() if value}
    require_unpacked_within(store.settings, upload.files.values())
    mapping = draft_mapping(upload.files, **options)
    return Draft(
        mapping=mapping, yaml=write_mapping(mapping), reasons=mapping.comments, table_reasons=mapping.table_comments
    )


def suggest_metapaths(store: Store, graph_id: str, target: str) -> Candidates:
    return Candidates(
        target=target, metapaths=list(map(Candidate.of, rank_metapaths(load_graph(store, graph_id), target)))
    )


def hops_of(stored: StoredGraph) -> Hops:
    """From its summary, since a hop's name follows from the schema alone."""
    relations = [
        Relation(
            one["source_type"], one["relation"], one["target_type"], sparse.csr_array((1, 1)), one["reverse_relation"]
        )
        for one in stored.summary["relations"]
    ]
    schema = Graph({kind: Nodes([]) for kind in stored.summary["nodes"]}, relations)
    named = {name_of(schema, [hop]): hop.step for hop in all_hops(schema)}
    return Hops(hops=[NamedHop(hop=name, source_type=step[0], target_type=step[1]) for name, step in named.items()])
