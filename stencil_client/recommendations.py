"""The calls on a job that was given `predict`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from stencil_client.exports import TABLE_FORMATS, FilePath, TableFormat
from stencil_client.job_base import Answer, JobBase, NodeId, Where


class RecommendationCalls(JobBase):
    def recommend(
        self,
        node: NodeId,
        k: int = 10,
        *,
        relation: str | None = None,
        reverse: bool = False,
        ids: Sequence[NodeId] | None = None,
        exclude: Sequence[NodeId] | None = None,
        where: Where | None = None,
        exclude_linked: bool | None = None,
        explain: bool = False,
        attributes: bool = True,
    ) -> Answer:
        """Recommend the items that one source is likeliest to link to next. The job must have been given `predict`.

        Parameters
        ----------
        node
            The source's id.
        k
            How many items to give.
        relation
            For a job with `predict="*"`, the name of the relation to ask about.
        reverse
            Whether the source is the relation's tail, so that heads are ranked.
        ids
            Keeps only these items. Unknown ids are passed over.
        exclude
            Leaves out these items. Unknown ids are passed over.
        where
            Keeps only items whose attributes pass, such as `{"price": {"lt": 20}}`. It may also be JSON text.
        exclude_linked
            Whether to leave out the items that the source has. By default, unless people often repeat links.
        explain
            Gives each item the paths that most support it.
        attributes
            Whether each item comes with its attributes.

        Returns
        -------
        Answer
            The `recommendations`, best first, and the `basis` that they rest on.
        """
        answers = self.recommend_all(
            [node],
            k,
            relation=relation,
            reverse=reverse,
            ids=ids,
            exclude=exclude,
            where=where,
            exclude_linked=exclude_linked,
            explain=explain,
            attributes=attributes,
        )
        return answers[0]

    def recommend_all(
        self,
        nodes: Iterable[NodeId],
        k: int = 10,
        *,
        relation: str | None = None,
        reverse: bool = False,
        ids: Sequence[NodeId] | None = None,
        exclude: Sequence[NodeId] | None = None,
        where: Where | None = None,
        exclude_linked: bool | None = None,
        explain: bool = False,
        attributes: bool = True,
    ) -> list[Answer]:
        """Recommend items to each of many sources.

        Parameters
        ----------
        nodes
            The sources' ids. One that the job lacks is a `ServiceError`.
        k
            How many items to give for each source.
        relation
            For a job with `predict="*"`, the name of the relation to ask about.
        reverse
            Whether the sources are each the relation's tail, so that heads are ranked.
        ids
            Keeps only these items. Unknown ids are passed over.
        exclude
            Leaves out these items. Unknown ids are passed over.
        where
            Keeps only items whose attributes pass, such as `{"price": {"lt": 20}}`. It may also be JSON text.
        exclude_linked
            Whether to leave out the items that the source has. By default, unless people often repeat links.
        explain
            Gives each item the paths that most support it.
        attributes
            Whether each item comes with its attributes.

        Returns
        -------
        list[Answer]
            For each source in turn, what `recommend` gives.
        """
        options = {
            "k": k,
            **_about(relation, reverse=reverse),
            "ids": ids,
            "exclude": exclude,
            "where": where,
            "exclude_linked": exclude_linked,
            "explain": explain,
            "attributes": attributes,
        }
        return self._ask_about("/recommend", "nodes", nodes, options)

    def complete(
        self,
        basket: Iterable[NodeId],
        k: int = 10,
        *,
        ids: Sequence[NodeId] | None = None,
        exclude: Sequence[NodeId] | None = None,
        where: Where | None = None,
        exclude_linked: bool | None = None,
        explain: bool = False,
        attributes: bool = True,
    ) -> Answer:
        """Recommend items to a visitor whom the graph does not hold.

        Parameters
        ----------
        basket
            The ids of the items that the visitor has.
        k
            How many items to give.
        ids
            Keeps only these items. Unknown ids are passed over.
        exclude
            Leaves out these items. Unknown ids are passed over.
        where
            Keeps only items whose attributes pass, such as `{"price": {"lt": 20}}`. It may also be JSON text.
        exclude_linked
            Whether to leave out the basket's own items. By default, unless people often repeat links.
        explain
            Gives each item the paths that most support it.
        attributes
            Whether each item comes with its attributes.

        Returns
        -------
        Answer
            What `recommend` gives, and as `missing` the basket's items that the job lacks.
        """
        items = [basket] if isinstance(basket, str) else list(basket)
        options = {
            "k": k,
            "ids": ids,
            "exclude": exclude,
            "where": where,
            "exclude_linked": exclude_linked,
            "explain": explain,
            "attributes": attributes,
        }
        answer = self._transport.ask("/recommend", job=self.id, baskets=[items], **options)
        return {**answer["results"][0], "missing": answer["missing"]}

    def score_links(
        self, pairs: Iterable[tuple[NodeId, NodeId]], *, relation: str | None = None, reverse: bool = False
    ) -> list[float]:
        """Score links, as `recommend` would.

        Parameters
        ----------
        pairs
            For each link, the id of its source and that of its item. One that the job lacks is a `ServiceError`.
        relation
            For a job with `predict="*"`, the name of the relation to ask about.
        reverse
            Whether the source is the relation's tail, so that heads are ranked.

        Returns
        -------
        list[float]
            A score from 0 to 1 for each pair.
        """
        answers = self._ask_about("/links/score", "pairs", pairs, _about(relation, reverse=reverse))
        return [answer["score"] for answer in answers]

    def missing_links(self, relation: str | None = None, limit: int = 100, *, explain: bool = False) -> list[Answer]:
        """Find the likeliest links that the graph lacks. The job must have been given `predict="*"`.

        Parameters
        ----------
        relation
            The name of the only relation to search. By default, all are.
        limit
            The most links to give.
        explain
            Gives each link the rules that most support it.

        Returns
        -------
        list[Answer]
            Each link's `head`, `relation`, `tail` and `score`, best first.
        """
        answer = self._transport.get(self._path("missing"), relation=relation, limit=limit, explain=explain)
        return list(answer["links"])

    def export_recommendations(
        self,
        path: FilePath,
        k: int = 10,
        *,
        relation: str | None = None,
        reverse: bool = False,
        exclude_linked: bool | None = None,
        format: TableFormat | None = None,
        exact: bool = False,
    ) -> Path:
        """Write every source's recommendations to a file.

        Parameters
        ----------
        path
            A `.csv`, `.jsonl` or `.parquet` file. It appears whole or not at all.
        k
            How many items to give for each source.
        relation
            For a job with `predict="*"`, the name of the relation to ask about.
        reverse
            Whether the sources are each the relation's tail, so that heads are ranked.
        exclude_linked
            Whether to leave out the items that a source already has. By default, unless people often repeat links.
        format
            Writes this format, and not the one that the suffix names.
        exact
            In CSV, leaves text as it is, even where a spreadsheet would run it as a formula.

        Returns
        -------
        Path
            The file that was written.
        """
        options = {"k": k, "exclude_linked": exclude_linked, "format": format, "exact": exact}
        about = _about(relation, reverse=reverse)
        return self._export(self._path("recommendations"), path, TABLE_FORMATS, {**options, **about})


def _about(relation: str | None, *, reverse: bool) -> dict[str, str | bool | None]:
    """What is None is not sent, so that an earlier service still answers a plain question."""
    return {"relation": relation, "reverse": reverse or None}
