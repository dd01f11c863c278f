"""The forecast's prices. They were fitted together, by least squares on the log of each ratio, to the runs under
"Forecasts" in docs/benchmarks.md and to earlier runs of the same jobs on a slower host.
"""

from typing import NamedTuple

FLOAT_BYTES = 4

# Bytes
PROCESS_BYTES = 390e6  # the interpreter with its libraries loaded, before any graph
NODE_BYTES = 180  # an id, a name and a label, and the vector of a node of another type
EDGE_BYTES = 38  # an edge of a hop, in its relation and in its view
ENTRY_BYTES = 4  # a feature that is not zero, once it is prepared
COLUMN_BYTES = 24  # a feature column's statistics
SPARE_VECTORS = 1.8  # matrices as large as the vectors, besides one for each view
NEGATIVE_VALUE_BYTES = 33  # a value of a mixed negative, with the two nodes that it is mixed from

# Seconds
JOB_SECONDS = 0.2  # what the smallest job takes to start and to write its files
NODE_SECONDS = 5.5e-7  # reading and writing a node's id, name and label
SCORED_NODE_SECONDS = 1.4e-4  # ten runs of nearest neighbours and of k-means
ENTRY_SECONDS = 1.8e-8  # scaling, projecting and diffusing a feature that is not zero
EDGE_VALUE_SECONDS = 8e-9  # all the propagations of one dimension along one edge of a hop
VIEW_STEP_SECONDS = 3e-4  # Python's and autograd's overhead, for one view in one training step
WALK_VALUE_SECONDS = 8e-9  # a value at the end of a walk, forward and backward
NEGATIVE_VALUE_SECONDS = 3.4e-8  # finding, encoding and mixing a value of a negative


class MethodPrices(NamedTuple):
    """Those that differ between the methods."""

    sampled_entry_bytes: float
    """For a feature in the sample that scales and principal axes are fitted on."""
    sampled_value_bytes: float
    """For a dimension of a node in that sample."""
    weight_bytes: float
    """For a weight, with all that fits it: gradients and the optimiser's state, or covariances."""
    pair_bytes: float
    """For a pair of nodes in a batch, in one view."""
    walk_value_bytes: float
    """For a value at the end of a walk. `paper` sums them in place."""
    sampled_value_seconds: float
    cubed_dimension_seconds: float
    """For the eigendecompositions."""
    pair_seconds: float


METHODS = {
    "residual": MethodPrices(
        sampled_entry_bytes=27,
        sampled_value_bytes=57,
        weight_bytes=520,
        pair_bytes=10,
        walk_value_bytes=14,
        sampled_value_seconds=1e-6,
        cubed_dimension_seconds=2e-8,
        pair_seconds=1.7e-8,
    ),
    "paper": MethodPrices(
        sampled_entry_bytes=11,
        sampled_value_bytes=11,
        weight_bytes=26,
        pair_bytes=25,
        walk_value_bytes=5,
        sampled_value_seconds=9e-7,
        cubed_dimension_seconds=0,
        pair_seconds=8e-8,
    ),
}

# A recommender. Its ranking groups are bounded, so past a fixed part it grows with the links and the nodes.
GROUP_BYTES = 12e3  # a ranking group, with some 30 inputs for each item, held twice while it is joined
LINK_BYTES = 60  # a predicted link in its splits and weightings
RANKED_NODE_BYTES = 3000  # a source's or an item's rows in the truncated SVD, and an item's neighbours
RANKER_SECONDS = 1.5  # training it, which takes a fixed number of steps
GROUP_SECONDS = 5e-4  # a source's signals and candidates
LINK_SECONDS = 6e-6  # a predicted link in three fits of the item models

# A completer of a knowledge graph
COMPLETER_BYTES = 350e6  # the ranker's examples, and a batch's scores
TRIPLE_BYTES = 400  # in the indexes of the whole graph and of the one without its held-out triples
ENTITY_TABLES = 5  # the weights, Adagrad's sums, and the factors before and after the final steps
STEP_VALUE_SECONDS = 4e-8  # a triple of a batch, for each of the rank's numbers
PRODUCT_SECONDS = 6e-11  # the same, for each negative
MINING_SECONDS = 0.15  # a relation's rules
HELD_OUT_SECONDS = 6e-4  # a held-out triple's candidates, and its part in fitting the ranker
HELD_OUT_ENTITY_SECONDS = 3e-8  # the same, for each entity that it is scored against
# These have not been measured.
GPU_FACTORISING_STEP_SECONDS = 5e-3
GPU_SCORE_BYTES = 16  # a score, its softmax and their gradients
GPU_ENTITY_TABLES = 4
GPU_STEP_TABLES = 10  # copies of the rows that a step uses

# On a GPU. These follow one H100's runs of a million and of five million nodes (docs/benchmarks.md).
GPU_LEAST_BYTES = 200e6  # the libraries' work space
GPU_EDGE_BYTES = 14  # a column and a weight, and some of them again for the walks
GPU_SPARE_VECTORS = 1.5  # matrices as large as the vectors, besides one for each view
GPU_TEMPORARIES = 3  # row blocks that are held at once
GPU_FIT_SHARE = 0.4  # of the time that a fit takes on two cores

# Assumptions
UNBUDGETED_SHARE = 0.023  # of the large arrays: the temporaries that no budget holds
USUAL_STEPS = 100  # about where early stopping comes, which cannot be known before training
PROBED_ROWS = 64  # enough to tell a mostly full feature matrix from a mostly empty one
