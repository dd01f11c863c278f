"""The features in the library, with everything in memory and nothing stored."""

from functools import cached_property

import numpy as np

from benchmarks.timing.features import inputs
from benchmarks.timing.features.inputs import Inputs, customer, person, product
from stencil_core import Stencil
from stencil_core.analysis.clusters import assign, choose_k, find_centres, lay_out
from stencil_core.analysis.content import Content
from stencil_core.analysis.descriptions import describe_clusters
from stencil_core.analysis.duplicates import find_duplicates
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.neighbor_search import NeighborSearch
from stencil_core.analysis.outliers import Outliers
from stencil_core.analysis.text_search import TextSearch
from stencil_core.graph.extension import add_to
from stencil_core.graph.moments import read_moment
from stencil_core.graph.ranking.selection import choose_metapaths
from stencil_core.graph.updating import Change, update_graph
from stencil_core.graph.updating.difference import difference
from stencil_core.labels.fitting import fit_predictor
from stencil_core.linalg.sampling import sample_rows
from stencil_core.links.fitting import fit_recommender
from stencil_core.model.extension import embed_changed, embed_new
from stencil_core.outcomes import History, Outcome, fit_forecaster
from stencil_core.triples import fit_completer
from stencil_service.analyses.clusters import DEFAULT_POINTS
from stencil_service.analyses.inspections import DEFAULT_LIMIT
from stencil_tables import Mapping, draft_mapping, parse_mapping, read_tables


class InLibrary:
    """Its recommender and its completer are fitted without the vectors that a job also makes."""

    def __init__(self, given: Inputs) -> None:
        self._given = given
        self._mapping = self._read_mapping("shop.yaml")
        self._products = parse_mapping(inputs.PRODUCTS_MAPPING)

    def draft(self) -> None:
        draft_mapping(self._given.tables())

    def train(self) -> None:
        reading = read_tables(self._mapping, self._given.tables())
        self._graph = self._first_graph = reading.graph
        self._transforms = reading.transforms
        self._column_names = reading.transforms.column_names("product")
        self._model = Stencil(choose_metapaths(self._graph, "product")).fit(self._graph)
        self._vectors = self._model.embed()

    def neighbors(self, number: int) -> None:
        self._search.neighbors([product(number)])

    def filtered_neighbors(self, number: int) -> None:
        self._search.neighbors([product(number)], where=inputs.WHERE)

    def search(self, number: int) -> None:
        text = inputs.text(number)
        self._text_search.nearest(text, encoded=self._transforms.encode_texts("product", [text]))

    def clusters(self) -> None:
        clusters, _ = assign(self._vectors, find_centres(self._vectors, choose_k(self._vectors)))
        describe_clusters(self._graph, "product", clusters, names=self._column_names)

    def map(self) -> None:
        lay_out(self._vectors[sample_rows(len(self._vectors), DEFAULT_POINTS)])

    def duplicates(self) -> None:
        find_duplicates(self._graph, "product", DEFAULT_LIMIT, names=self._column_names)

    def outliers(self) -> None:
        Outliers(self._graph, "product").worst(DEFAULT_LIMIT)

    def extend(self) -> None:
        tables = self._given.tables("new")
        reading = read_tables(self._products, tables, transforms=self._transforms, earlier=self._graph)
        self._graph = add_to(self._graph, reading.graph)
        new = embed_new(self._model, self._graph, len(self._vectors), self._vectors.__getitem__)
        self._vectors = np.concatenate([self._vectors, new.vectors])

    def update(self) -> None:
        tables = self._given.tables("changed")
        reading = read_tables(self._products, tables, transforms=self._transforms, earlier=self._graph, is_update=True)
        self._apply(update_graph(self._graph, reading.as_update()))

    def forget(self) -> None:
        self._apply(update_graph(self._graph, {"remove": {"nodes": {"customer": [inputs.FORGOTTEN]}}}))

    def sync(self) -> None:
        source = read_tables(self._mapping, self._given.tables("later"), transforms=self._transforms).graph
        self._apply(update_graph(self._graph, difference(self._graph, source)))

    def fit_labels(self) -> None:
        labels = self._given.labels()
        rows = np.flatnonzero(np.isin(self._graph.nodes["product"].ids, list(labels)))
        linear = LabelSet.fit(rows, list(labels.values()), self._vectors.__getitem__)
        self._predictor = fit_predictor(self._graph, "product", self._vectors, linear)

    def classify(self, number: int) -> None:
        self._predictor.table(np.array([number]))

    def fit_outcome(self) -> None:
        self._history = History(self._graph)
        self._forecaster = fit_forecaster(self._history, "customer", Outcome.read(inputs.CHURN))

    def forecast(self, number: int) -> None:
        self._forecaster.predict(self._history, np.array([number]))

    def forecast_as_of(self, number: int) -> None:
        self._forecaster.predict(self._history, np.array([number]), read_moment(inputs.AS_OF, "as_of"))

    def export_forecasts(self) -> None:
        self._forecaster.predict(self._history, np.arange(len(self._graph.nodes["customer"])))

    def fit_recommender(self) -> None:
        self._recommender = fit_recommender(self._first_graph, inputs.PREDICT)

    def recommend(self, number: int) -> None:
        self._recommender.recommend([customer(number)])

    def score_links(self, number: int) -> None:
        self._recommender.score(inputs.pairs(number))

    def export_recommendations(self) -> None:
        self._recommender.recommend(self._first_graph.nodes["customer"].ids)

    def fit_triples(self) -> None:
        tables = {"facts.csv": self._given.folder / "facts.csv"}
        self._completer = fit_completer(read_tables(self._read_mapping("facts.yaml"), tables).graph)

    def complete(self, number: int) -> None:
        self._completer.along("lives_in").recommend([person(number)])

    def missing(self, _: int) -> None:
        self._completer.missing()

    @cached_property
    def _search(self) -> NeighborSearch:
        return NeighborSearch(self._graph, {"product": self._vectors})

    @cached_property
    def _text_search(self) -> TextSearch:
        content = Content.of(self._graph, "product", has_text=True, names=self._column_names)
        return TextSearch(self._graph, "product", names=self._column_names, content=content)

    def _apply(self, change: Change) -> None:
        self._vectors = embed_changed(self._model, change, self._vectors)
        self._graph = change.graph

    def _read_mapping(self, name: str) -> Mapping:
        return parse_mapping((self._given.folder / name).read_text())
