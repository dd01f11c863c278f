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
NAME_SHARE = 0.8
"""Chosen on Abt-Buy, where shops' descriptions are more alike within a shop than for one product."""
LEAST_NAME_SHARE = 0.25
"""Beside many features, a name counts for little, but still puts a sequel near its original."""
NAME_IN_SEARCH, NAME_POWER_IN_SEARCH = 0.8, 2.5
"""The most that a name's spelling gives a text's score, and its cosine's power. Chosen on Abt-Buy and IMDb."""
FEATURES_IN_SEARCH, EMBEDDING_IN_SEARCH = 0.1, 0.25
"""Likewise of the features. Their words are searched anyway, but a sentence model knows more than the words."""
COVERAGE_POWER = 4
"""Times the names' share. Where names tell most, having only some of a text's words says less than spelling does."""
BM25_K, BM25_B = 0.5, 0.5
"""Lower than is usual for articles, since in a short field neither a repeat nor the length says much."""
LEAST_SEARCH_IDF = 0.1
"""A word that all nodes have still finds them."""
WHOLE_VALUE_WEIGHT = 1.0
"""Beside 1 for a word that is as rare."""
LONGEST_PHRASE = 8
"""In words. A longer value is matched only word by word."""
MOST_QUERY_WORDS = 200
"""It bounds the work for a whole page of text."""
NAME_IN_DUPLICATES, TEXT_IN_DUPLICATES = 2, 2 / 3
"""Their weights, in facts that one node alone has."""
FACT_POWER = 3
"""A sequel shares about half of its original's facts, and a second record of it nearly all."""
LEAST_DUPLICATE_SCORE, CLEAR_DUPLICATE_SCORE = 0.35, 0.7
"""Two shops' names for one product are often only half alike. A pair that gives cause for doubt needs the second."""
FEW_FACTS = 1
"""A pair is in doubt if its own facts mostly differ, and by more than this, as a sequel's keywords do."""
SCORE_DESPITE_LINKS, EVIDENCE_DESPITE_LINKS = 0.85, 3
"""A name alone is not enough for that, or a remake would be its original."""
OTHER_CODES = 0.5
"""What is left of two names' cosine if their model numbers differ. Chosen on Abt-Buy."""
LEAST_DUPLICATE_EVIDENCE = 1.5
"""In facts that only the pair has. Among so many pairs, some share one such fact by chance."""
NAME_EVIDENCE_POWER = 4
"""A name is evidence enough by itself only if it is all but the same. John Belushi is not Jim Belushi."""
UNLIKE_NAMES, EVIDENCE_DESPITE_NAMES = 0.25, 8
"""Names with a lower cosine are of two things, such as two people at one address, unless so much else agrees."""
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
CLEAR_SILHOUETTE = 0.25
"""The customary border, below which there is no substantial structure."""
OVERVIEW_CLUSTERS = 8, 16
"""The range for nodes that form no clear groups: enough for each cluster to have a theme, and few enough to read."""
LEAD_OF_TWO_CLUSTERS = 1.3
"""The silhouette favours halves, even among ACM's three plain classes. So they must be this much better."""
LEAST_LIFT = 1.2
"""In a large cluster even a slight excess is no accident, but it describes nothing."""
LEAST_EVIDENCE = 4
"""The log-likelihood ratio that a trait must reach, which chance gives one term in 400."""
DESCRIBING_LINKED_NODES = 50_000
"""Of one relation, whose traits describe a cluster that has too few of its own: as many as are clustered."""
MOST_TRAITS = 10
"""Later ones mostly repeat the first."""
