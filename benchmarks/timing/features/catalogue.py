"""The features, in the order in which they are used. An interface has a feature if it has a method of its name."""

from typing import NamedTuple


class Feature(NamedTuple):
    method: str
    title: str
    is_question: bool = False
    """It is asked again and again, and its method takes a number that says about which node."""


# The changes come before the label sets, which each change would otherwise have fitted again.
FEATURES = (
    Feature("draft", "Draft a mapping"),
    Feature("train", "Upload and train"),
    Feature("vector", "A vector", is_question=True),
    Feature("neighbors", "Neighbours", is_question=True),
    Feature("filtered_neighbors", "Neighbours, filtered", is_question=True),
    Feature("search", "Neighbours of a text", is_question=True),
    Feature("explain", "Explain a pair", is_question=True),
    Feature("export_csv", "Export vectors as CSV"),
    Feature("export_parquet", "Export vectors as Parquet"),
    Feature("clusters", "Clusters"),
    Feature("map", "Map"),
    Feature("duplicates", "Duplicates"),
    Feature("outliers", "Outliers"),
    Feature("extend", "Extend by 10 nodes"),
    Feature("update", "Update 10 nodes"),
    Feature("forget", "Forget a node"),
    Feature("sync", "Sync a day's orders"),
    Feature("fit_labels", "A label set, until ready"),
    Feature("classify", "Classify", is_question=True),
    Feature("fit_outcome", "An outcome, until ready"),
    Feature("forecast", "A node's outcome", is_question=True),
    Feature("forecast_as_of", "The same with `as_of`", is_question=True),
    Feature("export_forecasts", "Export all outcomes"),
    Feature("fit_recommender", "A recommending job"),
    Feature("recommend", "Recommend", is_question=True),
    Feature("score_links", "Score 100 links", is_question=True),
    Feature("export_recommendations", "Export all recommendations"),
    Feature("fit_triples", "A job on triples"),
    Feature("complete", "Complete a triple", is_question=True),
    Feature("missing", "Missing triples", is_question=True),
)
