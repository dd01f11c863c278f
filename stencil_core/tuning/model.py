"""The model's tuned numbers, one setting for every graph. docs/method.md has the equations that they enter.

A stored model is evaluated with those marked "stored", so changing one of them needs a new model format.
"""

import math
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Recipe:
    """The parts of `fast` and `default` that an experiment may change, as `Stencil.recipe`."""

    whitening: float = 0.5
    """From 0 (PCA) to 1 (CCA). Full whitening would make the weakest components as loud as the strongest."""
    sharpening: float = 0.75
    """A direction is scaled by its covariance with the neighbours to this power, which quietens the noisy ones."""
    position: float = 0.3
    """The weight of the positional encoding, beside 1 for the propagated features."""
    remove_self_loops: bool = True
    """Leave out the walks that return to their start, or a node with few neighbours agrees mostly with itself."""
    weigh_views: bool = True
    """Weigh each view by its agreement with the rest, so that one of random links does no harm."""
    adapt_own_weight: bool = True
    """Give a node's own features less weight where they only repeat the graph."""
    attention: bool = True
    """Train the attention as well as the projection."""
    position_self_weight: float = 0.2
    """With none, a position drains away along directed edges."""
    head_share: float = 0.375
    """Of the dimensions, in a small graph. 24 directions hold the classes that neighbours agree on."""
    residual: float = 0.35
    """Its length, beside 1 for the head, in a small graph. More blurs the clusters; less hides it from a search."""
    rounds: tuple[int, ...] = 1, 2, 4, 8
    """Of diffusion. Sparse graphs, such as a taxonomy, need the late ones to average the features' noise away."""
    degrees: float = 0.5
    """The weight of a node's log degrees, beside 1 for each round of features."""
    spectral: float = 0.6
    """Likewise of each round of the spectral coordinates, which carry the relations where features do not."""
    mixed_precision: bool = False
    """Take each step's products in bfloat16. Whether a GPU gains by it is unmeasured."""
    head_dimensions: float = 1
    """The width of the head's layers, as a share of the dimensions. It must only leave their PCA a choice."""
    position_columns: int = 128
    """Twice the layers' default width, so that the CCA has a choice."""
    position_rounds: int = 24
    """Beside features. Enough for mostly what whole communities share to be left."""
    late_share: float = 1
    """Of what a source's first round leaves past chance, the share whose directions are diffused further."""
    spectral_iterations: int = 4
    """Of the truncated SVD. The walk smooths its coordinates again, so they need not be exact."""
    spectral_columns: int = 48
    """As many as the default residual could keep."""
    noise_columns: int = 16
    """Enough to tell, within a few percent, how much variance a walk leaves by chance."""

    def head_width(self, dimensions: int, heads: int) -> int:
        return max(2, heads * math.ceil(self.head_dimensions * dimensions / heads))

    def for_graph(self, nodes: int) -> Self:
        """A large graph's head keeps few directions, and each column that is propagated costs a pass over memory."""
        if nodes <= LARGE_GRAPH:
            return self
        return replace(
            self,
            head_dimensions=0.5,
            position_columns=32,
            position_rounds=6,
            late_share=0.95,
            spectral_iterations=2,
            spectral_columns=16,
            noise_columns=4,
        )


# Node matrices
LARGE_GRAPH = 200_000  # target nodes, past which a job's time goes to the memory's bandwidth
SAMPLE_ROWS = 50_000  # a mean of so many rows is good to half a percent of their spread
CPU_BLOCK_VALUES = 2**20  # a block's temporaries stay in the cache, and their memory is used again
CPU_BLOCK_ENTRIES = 2**18  # of a sparse matrix, in one product
GPU_BLOCK_VALUES = 2**26  # a block outlasts its kernels' launches
GPU_BLOCK_ENTRIES = 2**23  # of a sparse matrix; each takes some 60 bytes while it is normalised
FEWEST_TRANSPOSED_ON_GPU = 2**17  # entries; the host transposes fewer before they could be copied both ways
FEATURE_SHARE_OF_DEVICE = 0.25  # of its free memory; the rest is for the views, the positions and the vectors

# Input features of `fast` and `default`
NUMERIC_CLIP = 1000  # in such scales; a stand-in such as 1e30 must not flatten the rest of its column (stored)
FULL_WEIGHT_NUMBERS = 4  # beside words, a table's numbers weigh less if they are fewer; chosen on IMDb's durations
WIDEST_UNREDUCED = 1024  # past this many numeric columns, an SVD narrows them, since the CCA is cubic in the width
WORD_SAMPLE_ROWS = 200_000  # that TF-IDF and its SVD are fitted on; a word that they lack has no part in the components
SVD_OVERSAMPLING = 16  # spare columns, which make the last wanted singular vectors accurate
SVD_ITERATIONS = 4  # only the subspace matters, since the CCA turns it again
WIDE_FOR_RANK = 12  # a matrix so many times wider than its wanted axes has them found by iteration
PCA_ITERATIONS = 6  # of that search

# Propagation
DIAGONAL_PROBES = 128  # the estimated return probability has a standard error of under 0.09 (stored)
DIAGONAL_PROBES_AT_ONCE = 32  # bounds the probes' memory, and fixes the order of their draws (stored)
SHARED_END_DEGREE = 3  # a far end with fewer edges sends most walks back to where they began

# CCA
FEWEST_COMPONENTS = 256  # more than are kept, since the components of most variance need not agree best
CCA_COLUMNS_AT_ONCE = 64  # so that no temporary is wider than the default vectors
LEAST_VARIANCE = 1e-6  # as a share of the largest; whitening must not amplify rounding errors
LEAST_AGREEMENT = 0.01  # as a share of the largest; a direction of disagreement is quietened, not lost
MANY_DIRECTIONS = 32  # among so many, chance gives about as much disagreement as agreement
LITTLE_DISAGREEMENT = 0.25  # as a share of the best agreement; below it, the permutation test is spared
LEAD_OVER_CHANCE = 1.25  # a margin for the permutation test, which takes few permutations
FEW_NODES = 2000  # up to which one permutation may be unlucky, and more cost little
PERMUTATIONS_OF_FEW = 3  # the best of which stands for chance

# Mixing weights
LEAST_OWN_WEIGHT = 0.25  # even features that repeat the graph tell apart nodes with the same neighbours
FIXED_OWN_WEIGHT = 0.8  # without `Recipe.adapt_own_weight`: near the middle of the adapted range
TWIN_CORRELATION = 0.85  # two views this alike explain each other, whatever the features say
CORRELATION_NOISE = 0.05  # added to both sides of a ratio of correlations, so that two near 0 give 1
FULL_PRIOR_AGREEMENT = 0.5  # as a share of the best view's; only a view well below the best loses weight
LEAST_VIEW_AGREEMENT = 0.1  # a correlation that views of random links do not reach
RARE_COVERAGE = 0.25  # as a share of the widest view's
MOST_RARE_SHARE = 1 / 3  # of the weight, for all rare views together

# Positional encoding
POSITION_ROUNDS_ALONE = 24  # where positions stand in for features, no graph is too large for them all
POSITION_WHITENING = 0.9  # smoothing leaves a few directions with nearly all the variance
LAZY_POSITION_SELF_WEIGHT = 1.0  # cancels the flip between the two sides of a bipartite view
EARLY_ROUND = 4  # small groups still show here, which a coarse view later wipes out
EARLY_ROUND_WEIGHT = 0.15  # enough to tell them apart within a community
POSITION_WEIGHT_ALONE = 2.0  # with no features, the other part is only the same positions smoothed once more
POSITION_WEIGHT_BESIDE_A_NUMBER = 4.0  # where it is the only feature, it then holds about a tenth of the variance
PRIOR_COLUMNS = 32  # a rough encoding serves to judge a view, and one is made for each
PRIOR_ROUNDS = 8  # likewise

# The residual
DIFFUSED_COLUMNS = 256  # the features' principal components that are diffused
KEPT_COLUMNS = 128  # the late rounds of a large graph are kept if they are so narrow, which spares diffusing twice
QUANTILES = 64  # the steps of a normal score
OWN_FEATURES_WEIGHT = 1.3  # above a round's, since there are four rounds
DIFFUSED_DEGREES_WEIGHT = 0.8  # as a share of the own degrees'
TYPED_DEGREES_WEIGHT = 0.3  # with no features, or the nearest nodes are those with as many facts, whatever they are
LAZINESS = 0.25  # keeps a late round from flipping between two sides
FULL_RELIABILITY = 0.2  # a block whose variance passes chance by this share counts in full
FULL_SHARED_VARIANCE = 0.02  # past chance, of what the head leaves; pure noise shows a tenth of that
LEAST_KEPT_VARIANCE = 0.01  # a round that has averaged nearly all away is not blown up again
HEAD_RIDGE = 1e-4  # as a share of the head's variance; only for a head with empty columns
HANDFUL = 4  # nodes, at which that ridge is the head's whole variance
SMALL_GRAPH = 5000  # nodes, past which the residual grows with their root
MOST_RESIDUAL_GROWTH = 3  # which brings it to the head's length
MOST_RESIDUAL_WEIGHT = 3.0  # so that a head which explains nothing is not lost to rounding

# Trust in the links. A pair of numbers is where trust begins, and where it is full.
NODES_TO_JUDGE_LINKS = 60, 100  # here the reverse: among fewer, no test can tell good links from bad
TRUSTED_LEAD = 1.15, 1.4  # of neighbours' agreement over chance; random links give about 1, and IMDb 2
OVERFITTING_LEAD = 0.35  # both are higher by this share where the CCA has half as many columns as nodes, or more
TRUSTED_CORRELATION = 0.04, 0.1  # among many nodes, agreement that is of no use is still far past chance
CLEAR_LIKENESS = 3  # in standard errors
CLEAR_CORRELATIONS = 3  # likewise, among the features' columns
HINT_OF_LEAD = 1.1  # with the next, what weak features show of good links, and seldom of random ones
HINT_OF_LIKENESS = 1
TRUST_OF_UNLIKE = 0.15  # of links that tell of a node but join it to unlike ones; more blurs good features
TRUSTED_COMMUNITY_STRENGTH = 1.5, 3  # random links stay under 1.3
TRUST_OF_COMMUNITIES = 0.6  # enough for them to lead beside features of pure noise, and no more
COMMUNITY_ROUNDS = 10  # fewer do not show communities, and after more only the graph's loose ends are left
TRUST_NOISE_COLUMNS = 32  # as many as the features' components that are judged
MOST_LEADING_AXES = 32  # the features' principal components that are set against the neighbours'
LEAST_LINK_WEIGHT = 0.03  # a trace, which fills the columns that the features leave, and moves no neighbour
LEAST_HEAD_SHARE = 2e-4  # likewise, of a vector's squared length

# Training
AVERAGE_DECAY = 0.97  # the weights' moving average spans about 30 steps, which evens out the noise of sampling
STOPPING_WINDOW = 20  # steps whose mean loss is compared; a GPU's losses are read once a window
SMALLEST_BATCH = 16  # a smaller one has too few negatives to be worth a retry

# Training `default`
PROJECTION_DECAY = 2.5  # pulls towards `fast`, so that long training settles and does not drift
ATTENTION_DECAY = 25.0  # likewise
ATTENTION_RATE = 0.2  # as a share of the learning rate, since one attention weight moves every node
LARGEST_ATTENTION_SCORE = 5  # keeps the exponentials of full-graph attention well within float32
SEMANTIC_RANGE = 0.2  # left free, attention gives all the weight to the view that is easiest to predict
WARM_START_RIDGE = 0.1  # per shared node; keeps the start near `fast` where the earlier model says little

# Hard negatives
PAGERANK_RESTART = 0.15  # the customary value
PAGERANK_WALKS = 32  # from each anchor
PAGERANK_LENGTH = 12  # twelve steps hold 86% of the weight that leaves the anchor
DISTANCE_LENGTH = 3  # the steps whose landing probabilities are averaged
DISTANCE_WALKS = 128  # as many visits as PageRank takes
EIGENVECTORS = 16  # the lowest ones, which describe communities
EIGENVECTOR_OVERSAMPLING = 8  # spare columns, which make the last wanted ones converge
EIGENVECTOR_ROUNDS = 12  # a fixed number, so that no test of convergence waits for the device
CHEBYSHEV_DEGREE = 4  # the products in a round
CANDIDATE_POOL = 8192  # nodes searched in a step, so that its cost does not follow the graph's size

# `paper`
PAPER_DROPOUT = 0.7  # strong, or the loss is met by telling nodes apart by their noise
PAPER_WEIGHT_DECAY = 0.3  # likewise
DENSE_SHARE = 0.5  # features that are emptier are not centred, so that they stay sparse
STRUCTURE_COLUMNS = 256  # random ones, which stand in for features (stored)
STRUCTURE_ROUNDS = 16  # they are smoothed until neighbours agree (stored)
INFERENCE_WALKS = 128  # evenly spread, they come close to attention over all paths (stored)
ATTENTION_AT_ONCE = 2**21  # coefficients in a batch of inference on the CPU, which bounds its memory
GPU_ATTENTION_FACTOR = 32  # a GPU needs larger batches to outlast its kernels' launches
