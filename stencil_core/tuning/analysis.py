"""The tuned numbers of `stencil_core.analysis`, each with its reason."""

# Scores
SCORED_NODES = 10_000
"""The labelled nodes that a job is scored on, which give an accuracy to within half a point."""

CLEAR_LEAD = 2
"""In standard errors of the paired difference. Luck gives such a lead over a baseline once in forty times."""

# The evaluation of vectors
PROBED_NODES, PROBE_FOLDS, PROBED_CLASSES = 4000, 3, 200
"""A paired difference to within about half a point, from fits that take a small part of any job's time."""
PROBE_SCALE = 3
"""Unit vectors times this are fitted with a penalty of 1: about C = 10, which suits most graphs."""
BASELINE_DIMENSIONS = 64
"""Those of a job with no settings. Baselines that shrank with a job would flatter a narrow one."""
BASELINE_SPECTRAL_WEIGHT, BASELINE_DEGREES_WEIGHT = 0.5, 0.3
"""In plain propagation, beside 1 for each round of features."""
HIDDEN_LINKS, HIDDEN_SHARE, NEGATIVES = 2000, 0.1, 50
"""An AUC to within half a point, from a graph that is still much like the whole."""
REFITTED_NODES, REFITTED_STEPS = 20_000, 40
"""They bound the second fit, which held-out links need. Only `paper` takes steps in it."""
SUBGRAPH_SEEDS, SUBGRAPH_ROUNDS = 20, 3
"""The part of a larger graph that is refitted lies around so many nodes."""

# Label sets
MOST_EXAMPLES = 10_000
"""The labelled nodes that a classifier is fitted on. Its 65 weights a class gain little from more."""
EVEN_SHARE = 0.5
"""The part of those that is split evenly among the classes, so that each of 1,000 still gets five."""
FOLDS = 5
"""The usual trade between the number of fits and the share of the labels that each one sees."""
FEW_EXAMPLES = 25
"""Up to here, each example is a fold, or one fold could take a whole class; and counts say nothing of priors."""
AMPLE_EXAMPLES = 30
"""With so many for each input and in each class, a model is hardly surer of its own examples than of others."""
INVERSE_TEMPERATURES = 0.1, 20
"""The range that calibration searches. Logits of unit vectors are small, so most need a factor above 1."""
FEWEST_NUMBERS = 10
"""With fewer, even the largest error seen gives no useful interval."""
RIDGE_PENALTIES = 0.01, 0.1, 1, 10, 100, 1000
"""For unit vectors, from next to none to next to the mean."""
LOG_SCALE_ERROR = 0.9
"""Logarithms are fitted if they leave under this share of the error. Log-normal noise of about 40% is the border."""
LOG_SCALE_ZEROS = 0.05
"""With a larger share of zeros, as in what customers spend, the typical amount says little and the mean is fitted."""
REFITTED_SHARE = 0.01
"""An update that changes more of a set's labels fits its linear model again. Fewer would hardly move it."""
MOST_CLASSES_OF_A_JOB = 50
"""With more, fitting a graph's own labels would outlast training, and its nodes are classified by a vote instead."""

# The vote
VOTERS = 15
"""Enough to outvote a few wrong labels, and few enough for a small class to win."""
VOTE_TEMPERATURE = 0.1
"""A voter whose cosine is this much higher counts e times as much."""

# Neighbours
POPULAR_CANDIDATES = 2000
"""With `popularity`, the most linked nodes that are scored exactly, since a search by cosine may not find them."""
CLOSE_CANDIDATES = 5
"""With `popularity`, the multiple of `k` that is fetched by cosine, since the bonus reorders them."""
SPARE_CANDIDATES = 4
"""The multiple of `k` that a first search adds for excluded nodes. Only a hub needs a second search."""

# Explanations
EDGES_A_STEP = 100_000
"""The edges that one step of a path search follows, which keeps a question through a hub to milliseconds."""
LONGEST_PATH = 16
"""The hops that a vector draws on: eight rounds of diffusion, each out to another type and back."""
MOST_ROUTES = 12
"""The sequences of relations that each end of a search follows. Their number grows exponentially with the length."""
ALIKE_NUMBERS = 0.3
"""Two numbers are alike if under 15% of the nodes lie between them."""
MOST_SCHEMA_PATHS = 12
"""Of each length. Their number grows exponentially with it."""
FEATURE_SAMPLE = 20_000
"""The rows by which a feature's rarity is judged: its share to within 1%."""

# Other node types
PROPAGATION_PASSES = 3
"""The first places nearly every node. The others reach those whose only neighbours are no nearer to the target."""

# Alignment
ALIGNMENT_SAMPLE = 20_000
"""The shared nodes that fix a rotation: hundreds for each of its 64 dimensions."""
DRIFT_QUERIES = 500
"""The nodes whose neighbours are compared: the share that was kept, to within about 2%."""

# Warnings
FEWEST_NODES = 20
"""In a smaller graph, shares say little."""
MUCH_GROWTH = 0.25
"""Past this growth in target nodes or edges, a fifth of the graph has had no say in the model."""
LOW_COVERAGE = 0.2
"""A view in which fewer nodes have a neighbour shapes few vectors."""
HIGH_REACH = 0.9
"""A view in which each node reaches more gives all nodes about the same mean."""
REACH_PROBES = 16
"""The nodes from which reach is estimated. Where it is high, all nodes have about the same."""
SLIGHT_WEIGHT = 0.25
"""The part of an even share below which a view is as good as unused."""
COLLAPSE_SAMPLE = 5000
COLLAPSE_PROBES = 200
"""Each probe is compared with the whole sample: a million cosines, however large the graph."""
SAME_COSINE = 0.9999
"""Above this, two vectors differ by little more than rounding."""
CROWD_SHARE = 0.1
COLLAPSED_SHARE = 0.3
"""A collapse is the second share of the nodes in crowds of the first. Sound graphs have only small crowds of twins."""
GIVEAWAY_ACCURACY = 0.98
"""Above what an honest relation gives, and below 1, since a copy of the label may have a few mistakes."""
GIVEAWAY_FEWEST_OTHERS = 4
"""With fewer nodes outside the largest class, a perfect vote may be luck."""
GIVEAWAY_CLASSES = 32
GIVEAWAY_SAMPLE = 20_000
"""The classes and the nodes that are judged. Each class is a dense column for every node on the way."""

# Content, duplicates and outliers
NAME_SHARE = 0.75
"""Chosen on Abt-Buy, where shops' descriptions are more alike within a shop than for one product."""
LARGEST_BLOCK = 100
"""A term that more nodes have proposes no duplicates, since its pairs grow with the square."""
BLOCKING_TERMS = 16
"""The heaviest of a node's rare terms, by which its candidates are found."""
BLOCKED_CANDIDATES = 5
"""The candidates that those terms give a node. Few things are listed more often."""
HASH_TABLES = 6
"""The nodes are sorted by random hyperplanes so many times. That finds twins that have no rare term."""
HASH_WINDOW = 2
"""In each such order, a node is compared with so many after it."""
TEXT_MATCHES = 5
"""A text's vector is the mean of so many matches', so that one chance match does not decide it."""
OUTLIER_RANK = 64
"""Chosen on Cora, where it is a little better than 256 and than the raw words."""
COMPARED_NEIGHBOURS = 200
"""The nearest neighbours that an outlier's features are compared with. Further ones have little weight."""
UNUSUAL_WORD = 0.25
"""An outlier's word is unusual if its neighbours' mean weight for it is at most this share of its own."""
UNUSUAL_NUMBER = 0.5
"""An outlier's number is unusual if it lies so far from its neighbours' mean, in rows of length 1."""
MOST_REASONS = 3
"""Of each kind, for a duplicate or an outlier: as many as are read at a glance."""

# Clusters
CHOOSING_SAMPLE = 1500
"""Ward's tree of so many nodes takes a tenth of a second."""
MOST_CHOSEN_CLUSTERS = 30
"""A longer list is no overview."""
LEAST_LIFT = 1.2
"""In a large cluster even a slight excess is no accident, but it describes nothing."""
LEAST_EVIDENCE = 4
"""The log-likelihood ratio that a trait must reach, which chance gives one term in 400."""
MOST_TRAITS = 10
"""Later ones mostly repeat the first."""
