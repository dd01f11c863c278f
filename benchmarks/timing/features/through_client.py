"""The features through the Python client."""

from benchmarks.timing.features import inputs
from benchmarks.timing.features.inputs import CHURN, Inputs, customer, person, product
from stencil_client import Client, Tables


class ThroughClient:
    def __init__(self, client: Client, given: Inputs) -> None:
        self._client = client
        self._given = given
        self._folder = given.folder

    def draft(self) -> None:
        self._client.draft(self._given.tables())

    def train(self) -> None:
        self._shop = self._client.train(self._folder / "shop.yaml", name="shop", progress=False)

    def vector(self, number: int) -> None:
        self._shop.embeddings([product(number)])

    def neighbors(self, number: int) -> None:
        self._shop.neighbors(product(number))

    def filtered_neighbors(self, number: int) -> None:
        self._shop.neighbors(product(number), where=inputs.WHERE)

    def search(self, number: int) -> None:
        self._shop.search(inputs.text(number))

    def explain(self, number: int) -> None:
        self._shop.explain(product(number), product(number + 10))

    def export_csv(self) -> None:
        self._shop.export(self._folder / "out.csv")

    def export_parquet(self) -> None:
        self._shop.export(self._folder / "out.parquet")

    def clusters(self) -> None:
        self._shop.clusters(progress=False)

    def map(self) -> None:
        self._shop.map(progress=False)

    def duplicates(self) -> None:
        self._shop.duplicates(progress=False)

    def outliers(self) -> None:
        self._shop.outliers(progress=False)

    def extend(self) -> None:
        self._shop = self._shop.extend(Tables(None, self._given.tables("new")), progress=False)

    def update(self) -> None:
        self._shop = self._shop.update(Tables(None, self._given.tables("changed")), progress=False)

    def forget(self) -> None:
        self._shop = self._shop.forget([inputs.FORGOTTEN], type="customer", progress=False)

    def sync(self) -> None:
        self._shop = self._client.job(
            self._client.sync("shop", self._folder / "later/shop.yaml", progress=False)["job"]
        )

    def fit_labels(self) -> None:
        self._shop.put_labels("department", self._given.labels())
        self._shop.wait_for_labels("department", progress=False)

    def classify(self, number: int) -> None:
        self._shop.classify(product(number), label_set="department")

    def fit_outcome(self) -> None:
        self._shop.predict_outcome(
            "churn", CHURN["table"], within=CHURN["within"], condition=CHURN["is"], type="customer", progress=False
        )

    def forecast(self, number: int) -> None:
        self._shop.classify(customer(number), type="customer", label_set="churn")

    def forecast_as_of(self, number: int) -> None:
        self._shop.classify(customer(number), type="customer", label_set="churn", as_of=inputs.AS_OF)

    def export_forecasts(self) -> None:
        self._shop.export_predictions("churn", self._folder / "out.csv", type="customer")

    def fit_recommender(self) -> None:
        mapping = self._folder / "shop.yaml"
        self._offers = self._client.train(mapping, name="offers", predict=inputs.PREDICT, progress=False)

    def recommend(self, number: int) -> None:
        self._offers.recommend(customer(number))

    def score_links(self, number: int) -> None:
        self._offers.score_links(inputs.pairs(number))

    def export_recommendations(self) -> None:
        self._offers.export_recommendations(self._folder / "out.csv")

    def fit_triples(self) -> None:
        self._facts = self._client.train(self._folder / "facts.yaml", name="facts", progress=False)

    def complete(self, number: int) -> None:
        self._facts.recommend(person(number), relation="lives_in")

    def missing(self, _: int) -> None:
        self._facts.missing_links()
