"""Recommendations and the scores of links, held to the limits."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from stencil_core.analysis.explanations import column_names
from stencil_core.linalg.blocks import row_blocks
from stencil_core.links.reasons import Reason
from stencil_core.links.recommender import Recommendations
from stencil_service.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from stencil_service.graphs.loaded import loaded_with_recommender
from stencil_service.limits import require_within
from stencil_service.store.jobs import answering_job, get_job, require_results
from stencil_service.store.models import Job
from stencil_service.store.store import Store

_EXPORTED_AT_ONCE = 10_000


class RecommendQuery(NamedTuple):
    k: int = 10
    exclude: list[str] | None = None
    ids: list[str] | None = None
    exclude_linked: bool | None = None
    explain: bool = False
    where: dict[str, Any] | None = None
    attributes: bool = True


class Recommending:
    """Its answers are plain values, in the API's form."""

    def __init__(self, store: Store, job: Job) -> None:
        if not job.predict:
            raise ConflictError(
                f'Job {job.id} predicts no links. Submit a job with predict, such as "user-item", '
                "or ask another by job=."
            )
        loaded = loaded_with_recommender(store, job.id)
        assert loaded.recommender is not None
        self.job_id = job.id
        self.has_repeats = loaded.recommender.has_repeats
        self._settings = store.settings
        self._recommender = loaded.recommender
        self._transforms = loaded.transforms
        self._sources = loaded.graph.nodes[loaded.recommender.source_type]

    @classmethod
    def open(cls, store: Store, reference: str | None) -> "Recommending":
        """`reference` is a job's id or name, or None for the default."""
        with store.database.read() as session:
            job = answering_job(session, reference)
        return cls(store, job)

    @classmethod
    def of_job(cls, store: Store, job_id: str) -> "Recommending":
        with store.database.read() as session:
            job = require_results(get_job(session, job_id))
        return cls(store, job)

    def for_node(self, node: str, query: RecommendQuery) -> dict[str, Any]:
        results, missing = self.for_nodes([node], query)
        if missing:
            kind = self._recommender.source_type
            raise NotFoundError(
                f"Job {self.job_id} has no {kind!r} with the id {node[:100]!r}. "
                "For a visitor whom the graph does not hold, send a basket to POST /recommend."
            )
        return results[0]

    def for_nodes(self, nodes: list[str], query: RecommendQuery) -> tuple[list[dict[str, Any]], list[str]]:
        """The answers, and the nodes that the job lacks."""
        self._require_answerable(len(nodes), query)
        missing = self._missing(self._recommender.source_type, nodes)
        known = [node for node in nodes if node not in missing]
        answer = partial(self._answer, attributes=query.attributes)
        return list(map(answer, known, self._recommender.recommend(known, **_options(query)))), list(missing)

    def for_baskets(self, baskets: list[list[str]], query: RecommendQuery) -> tuple[list[dict[str, Any]], list[str]]:
        """An answer for each, and the items that the job lacks."""
        self._require_answerable(len(baskets), query)
        items = [item for basket in baskets for item in basket]
        lists = self._recommender.complete(baskets, **_options(query))
        answers = [self._answer(None, found, attributes=query.attributes) for found in lists]
        return answers, list(self._missing(self._recommender.item_type, items))

    def score(self, pairs: list[tuple[str, str]]) -> tuple[list[dict[str, Any]], list[str]]:
        """The scores, and the ids that the job lacks, whose pairs have none."""
        sources = self._missing(self._recommender.source_type, [source for source, _ in pairs])
        items = self._missing(self._recommender.item_type, [item for _, item in pairs])
        known = [(source, item) for source, item in pairs if source not in sources and item not in items]
        scored = zip(known, self._recommender.score(known), strict=True)
        return [{"source": source, "target": item, "score": score} for (source, item), score in scored], list(
            sources | items
        )

    def for_everyone(self, k: int, exclude_linked: bool | None) -> Iterator[list[dict[str, Any]]]:
        """Batches of answers. A `k` past the limit is refused at once."""
        require_within(self._settings, "max_k", k, "k", InvalidError)
        batches = (self._sources.ids[block] for block in row_blocks(len(self._sources), _EXPORTED_AT_ONCE // k))
        recommend = partial(self._recommender.recommend, k=k, exclude_linked=exclude_linked)
        return (list(map(self._answer, nodes, recommend(nodes))) for nodes in batches)

    def _require_answerable(self, count: int, query: RecommendQuery) -> None:
        settings = self._settings
        items = len(self._recommender.graph.nodes[self._recommender.item_type])
        require_within(settings, "max_k", query.k, "k", InvalidError)
        limit = "max_explained_neighbors" if query.explain else "max_request_neighbors"
        require_within(settings, limit, count * min(query.k, items), "Nodes times k", TooLargeError)
        for name, ids in ("ids", query.ids), ("exclude", query.exclude):
            require_within(settings, "max_request_neighbors", len(ids or ()), f"The length of {name}", TooLargeError)
        require_within(
            settings, "max_request_neighbors", count * len(query.ids or ()), "Nodes times ids", TooLargeError
        )

    def _missing(self, node_type: str, nodes: list[str]) -> dict[str, None]:
        return dict.fromkeys(node for node in nodes if not self._recommender.has(node_type, node))

    def _answer(self, node: str | None, found: Recommendations, attributes: bool = False) -> dict[str, Any]:
        kind = self._recommender.item_type
        items: list[dict[str, Any]] = [
            {"node": item.node, "type": kind, "name": item.name, "score": item.score, "repeat": item.repeat}
            | ({} if item.reasons is None else {"reasons": list(map(self._reason, item.reasons))})
            for item in found.items
        ]
        values = self._recommender.attributes_of([item.node for item in found.items]) if attributes else []
        for item, own in zip(items, values, strict=False):
            item |= {"attributes": own} if own else {}
        subject = {"job": self.job_id, "type": self._recommender.source_type, "node": node}
        return subject | {"basis": found.basis, "recommendations": items}

    def _reason(self, reason: Reason) -> dict[str, Any]:
        names = self._transforms.column_names(self._recommender.item_type)
        shared = column_names(names, reason.feature_columns)
        path = {"metapath": reason.metapath, "nodes": [stop._asdict() for stop in reason.nodes]}
        return {"signal": reason.signal, "text": reason.text, **path, "shared_features": shared}


def _options(query: RecommendQuery) -> dict[str, Any]:
    options = {key: value for key, value in query._asdict().items() if key != "attributes"}
    return options | {"exclude": query.exclude or ()}
