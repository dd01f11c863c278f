"""Recommendations and the scores of links, held to the limits."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from stencil_core.linalg.blocks import row_blocks
from stencil_core.links.asking import HopRecommender, Recommendation, Recommendations
from stencil_core.links.reasons import Reason
from stencil_core.links.recommender import Recommender
from stencil_core.triples import Completer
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


class RelationQuery(NamedTuple):
    """Which relation of a knowledge graph is asked about."""

    name: str | None = None
    reverse: bool = False


class Recommending:
    """Its answers are plain values, in the API's form."""

    def __init__(self, store: Store, job: Job, relation: RelationQuery) -> None:
        if not job.predict:
            raise ConflictError(
                f'Job {job.id} predicts no links. Submit a job with predict, such as "user-item", '
                "or ask another by job=."
            )
        loaded = loaded_with_recommender(store, job.id)
        assert loaded.recommender is not None
        self.job_id = job.id
        self._settings = store.settings
        self._fitted = loaded.recommender
        self._relation = relation
        self._transforms = loaded.transforms

    @classmethod
    def open(cls, store: Store, reference: str | None, relation: RelationQuery) -> "Recommending":
        """`reference` is a job's id or name, or None for the default."""
        with store.database.read() as session:
            job = answering_job(session, reference)
        return cls(store, job, relation)

    @classmethod
    def of_job(cls, store: Store, job_id: str, relation: RelationQuery) -> "Recommending":
        with store.database.read() as session:
            job = require_results(get_job(session, job_id))
        return cls(store, job, relation)

    @property
    def has_repeats(self) -> bool:
        return self._recommender().has_repeats

    def for_node(self, node: str, query: RecommendQuery) -> dict[str, Any]:
        results, missing = self.for_nodes([node], query)
        if missing:
            absence = f"Job {self.job_id} has no {self._recommender().source_type!r} with the id {node[:100]!r}."
            if isinstance(self._fitted, Recommender):
                absence += " For a visitor whom the graph does not hold, send a basket to POST /recommend."
            raise NotFoundError(absence)
        return results[0]

    def for_nodes(self, nodes: list[str], query: RecommendQuery) -> tuple[list[dict[str, Any]], list[str]]:
        """The answers, and the nodes that the job lacks."""
        recommender = self._recommender(nodes)
        self._require_answerable(recommender, len(nodes), query)
        missing = _unknown(recommender, recommender.source_type, nodes)
        known = [node for node in nodes if node not in missing]
        answer = partial(self._answer, recommender, attributes=query.attributes)
        return list(map(answer, known, recommender.recommend(known, **_options(query)))), list(missing)

    def for_baskets(self, baskets: list[list[str]], query: RecommendQuery) -> tuple[list[dict[str, Any]], list[str]]:
        """An answer for each, and the items that the job lacks."""
        if isinstance(self._fitted, Completer):
            raise InvalidError(
                f"Job {self.job_id} completes a knowledge graph, and takes no baskets. Add the node and its triples "
                "by an update, and then ask about it."
            )
        recommender = self._recommender()
        self._require_answerable(recommender, len(baskets), query)
        items = [item for basket in baskets for item in basket]
        lists = self._fitted.complete(baskets, **_options(query))
        answers = [self._answer(recommender, None, found, attributes=query.attributes) for found in lists]
        return answers, list(_unknown(recommender, recommender.item_type, items))

    def score(self, pairs: list[tuple[str, str]]) -> tuple[list[dict[str, Any]], list[str]]:
        """The scores, and the ids that the job lacks, whose pairs have none."""
        sources = [source for source, _ in pairs]
        items = [item for _, item in pairs]
        recommender = self._recommender(sources, items)
        unknown_sources = _unknown(recommender, recommender.source_type, sources)
        unknown_items = _unknown(recommender, recommender.item_type, items)
        known = [pair for pair in pairs if pair[0] not in unknown_sources and pair[1] not in unknown_items]
        scored = zip(known, recommender.score(known), strict=True)
        results = [{"source": source, "target": item, "score": score} for (source, item), score in scored]
        return results, list(unknown_sources | unknown_items)

    def for_everyone(self, k: int, exclude_linked: bool | None) -> Iterator[list[dict[str, Any]]]:
        """Batches of answers. A `k` past the limit is refused at once."""
        require_within(self._settings, "max_k", k, "k", InvalidError)
        recommender = self._recommender()
        sources = recommender.graph.nodes[recommender.source_type]
        batches = (sources.ids[block] for block in row_blocks(len(sources), _EXPORTED_AT_ONCE // k))
        recommend = partial(recommender.recommend, k=k, exclude_linked=exclude_linked)
        return (list(map(partial(self._answer, recommender), nodes, recommend(nodes))) for nodes in batches)

    def missing_links(self, limit: int, *, explain: bool) -> list[dict[str, Any]]:
        """The likeliest links that the graph lacks, best first."""
        if not isinstance(self._fitted, Completer):
            raise ConflictError(
                f"Job {self.job_id} predicts only {self._fitted.predict!r}. To search a whole graph for missing links, "
                'submit a job with "predict": "*".'
            )
        if explain:
            require_within(self._settings, "max_explained_neighbors", limit, "limit, with explain,", InvalidError)
        return [
            {"head": link.head._asdict(), "relation": link.relation, "tail": link.tail._asdict(), "score": link.score}
            | ({} if link.reasons is None else {"reasons": [_as_answer(reason, []) for reason in link.reasons]})
            for link in self._fitted.missing(self._relation.name, limit, explain=explain)
        ]

    def _recommender(self, sources: Sequence[str] = (), items: Sequence[str] = ()) -> HopRecommender:
        """That of the relation which is asked about."""
        name, reverse = self._relation
        if isinstance(self._fitted, Completer):
            return self._fitted.along(name, reverse=reverse, sources=sources, items=items)
        if reverse or name not in (None, self._fitted.predict, self._fitted.relation):
            raise InvalidError(
                f"Job {self.job_id} predicts only {self._fitted.predict!r}. Leave out 'relation' and 'reverse', "
                'or submit a job with "predict": "*".'
            )
        return self._fitted

    def _require_answerable(self, recommender: HopRecommender, count: int, query: RecommendQuery) -> None:
        settings = self._settings
        items = len(recommender.graph.nodes[recommender.item_type])
        require_within(settings, "max_k", query.k, "k", InvalidError)
        limit = "max_explained_neighbors" if query.explain else "max_request_neighbors"
        require_within(settings, limit, count * min(query.k, items), "Nodes times k", TooLargeError)
        for name, ids in ("ids", query.ids), ("exclude", query.exclude):
            require_within(settings, "max_request_neighbors", len(ids or ()), f"The length of {name}", TooLargeError)
        require_within(
            settings, "max_request_neighbors", count * len(query.ids or ()), "Nodes times ids", TooLargeError
        )

    def _answer(
        self, recommender: HopRecommender, node: str | None, found: Recommendations, attributes: bool = False
    ) -> dict[str, Any]:
        kind = recommender.item_type
        items: list[dict[str, Any]] = [
            {"node": item.node, "type": kind, "name": item.name, "score": item.score, "repeat": item.repeat}
            | self._reasons(recommender, item)
            for item in found.items
        ]
        values = recommender.attributes_of([item.node for item in found.items]) if attributes else []
        for item, own in zip(items, values, strict=False):
            item |= {"attributes": own} if own else {}
        subject = {"job": self.job_id, "type": recommender.source_type, "node": node}
        return subject | {"basis": found.basis, "recommendations": items}

    def _reasons(self, recommender: HopRecommender, item: Recommendation) -> dict[str, Any]:
        if item.reasons is None:
            return {}
        names = self._transforms.column_names(recommender.item_type)
        reasons = [_as_answer(reason, recommender.shared_features(item.node, reason, names)) for reason in item.reasons]
        return {"reasons": reasons}


def _as_answer(reason: Reason, shared_features: list[str]) -> dict[str, Any]:
    path = {"metapath": reason.metapath, "nodes": [stop._asdict() for stop in reason.nodes]}
    record = {} if reason.cases is None else {"cases": reason.cases, "true_cases": reason.true_cases}
    return {"signal": reason.signal, "text": reason.text, **path, "shared_features": shared_features, **record}


def _unknown(recommender: HopRecommender, node_type: str, nodes: list[str]) -> dict[str, None]:
    return dict.fromkeys(node for node in nodes if not recommender.has(node_type, node))


def _options(query: RecommendQuery) -> dict[str, Any]:
    options = {key: value for key, value in query._asdict().items() if key != "attributes"}
    return options | {"exclude": query.exclude or ()}
