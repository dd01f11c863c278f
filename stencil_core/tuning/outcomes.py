"""Numbers for questions about the future. They were chosen on `cdnow` and on the `dnf` and `position` tasks of `f1`."""

# Examples.
CUTOFFS = 12
"""An outcome's past cutoffs."""
CUTOFFS_A_HORIZON = 3
MOST_EXAMPLES = 150_000
"""More are sampled. The backtest has as many again, at most."""
FEWEST_EXAMPLES = 30
BACKTEST_SHARE = 0.2
"""Of dated examples, the latest."""
MOST_CLASSES = 20

# Inputs.
MOST_KEYS = 3
"""Between a node and the rows that are aggregated for it."""
HORIZONS = (1, 3, 12)
"""The windows' lengths."""
LAST_ROWS = (5, 20)
MOST_SOURCES = 16
MOST_NUMBER_COLUMNS = 16
MOST_CATEGORIES = 24
"""Of one table, over all its columns."""
CATEGORIES_A_COLUMN = 6
RAREST_CATEGORY = 0.02
MOST_NEIGHBOURS = 16
LOYALTY = 0.3
"""The share of a node's rows that must have the same partner as the row before, for that partner to be followed."""
HUB_ROWS = 5000
"""An owner with more rows than this, on average, gets only the aggregates of recent windows."""
MOMENTS_FOR_CONTEXT = 50
EXAMPLES_FOR_CONTEXT = 1000
"""With fewer of either, an aggregate of a whole table would only tell the moments apart."""
YEARS_FOR_SEASONS = 2
"""Over fewer, the day of the year would do no more than that either."""
RESTATING = 0.9
"""A rank correlation, or twice an AUC less one, above which one column nearly restates another."""

# Models.
KEPT_INPUTS = 40
SCREENING_EXAMPLES = 20_000
MANY_EXAMPLES = 20_000
LINEAR_EXAMPLES = 50_000
"""More are sampled, since they would hardly move a linear model."""
SCREENING_TREES = {"num_iterations": 60, "learning_rate": 0.08, "feature_fraction": 0.25, "max_bin": 31}
TREES_FOR_FEW = {"num_iterations": 120, "learning_rate": 0.07, "extra_trees": True}
"""Splits at random places keep the trees from fitting a small set's noise."""
TREES_FOR_MANY = {"num_iterations": 60, "learning_rate": 0.1}
TREE_SETTINGS = {
    "num_leaves": 12,
    "feature_fraction": 0.4,
    "min_data_in_leaf": 20,
    "lambda_l2": 5.0,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
}
TREE_WEIGHT = 0.6
"""In the blend with the linear model."""
LINEAR_PENALTY = 30.0
HALF_LIFE = 0.5
"""Of an example's weight, as a share of the time that the examples span."""
