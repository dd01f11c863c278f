"""The tuned numbers of `stencil_core.links`, one setting for every graph. docs/recommending.md has the equations.

A stored recommender is evaluated with those marked "stored", so changing one of them needs a new format.
"""

# Holding out
HELD_OUT_SHARE = 0.15  # enough to learn from, and little enough that the rest still looks like the whole
TEST_SOURCES = 2000  # they give a recall to within about half a point
TRAINING_GROUPS = 8000  # 12,000 add a tenth of a point at most, and they take most of a fit's time
MOST_ROUNDS = 8  # a small graph is split again to get those groups
FRESH_ROUNDS, FEWEST_GROUPS = 4, 4000  # later rounds repeat the earlier, and only help where groups are fewer than this
LATEST_OFFSET = 0.4  # with times, later rounds end a source's history up to this share of its links earlier
SHORT_SHARE, LONGEST_SHORT = 0.06, 4  # sources that keep only a few links or none, to stand for newcomers and baskets
COLD_ITEM_SHARE = 0.02  # items that lose their links, so that the ranker learns what side relations say of a new one
FEWEST_SOURCES, FEWEST_HELD_OUT = 5, 20  # fewer sources or links cannot fit a ranker, or tell a score from luck

# Restatements
MOST_CHECKED_PATHS = 40  # through third parties, the shortest first; each is checked in every fit
COPY_PRECISION = 0.9  # a path whose pairs are links so often is a copy of them, and has next to nothing new to say
COPY_RECALL = 0.5  # a copy that joins so many of the links is no side relation at all
COPY_SAMPLE = 500  # sources by which those are judged
MOST_UNEXPLAINED = 0.05  # a derived hop's edges with no link behind them, against as many as chance would leave
LEAST_UNEXPLAINED_BY_CHANCE = 0.1  # where chance leaves fewer, an edge tells next to nothing of a link
DERIVED_SAMPLE = 1000  # edges by which those are judged

# Collaborative signals
ITEM_NEIGHBOURS = 100  # the weaker ones are mostly noise, and the matrix stays linear in the items
RP3_EXPONENTS = 0.6, 0.7, 0.35  # of the degrees of the first item, the source and the last item
LONGEST_HISTORY = 2000  # a hub's other links would add time, and next to no signal (stored)
WIDEST_STEP = 5000  # a walk leaves a hub by only so many edges, which bounds the time of every answer (stored)
SOURCE_NEIGHBOURS = 100  # as for items (stored)
FRONTIER = 300  # the nodes from which a walk goes on (stored)
WALKS = (0.5, FRONTIER, 1), (0.9, FRONTIER, 1), (0.5, 1000, 0.6), (0.5, FRONTIER, 2)
"""The exponent of a history item's degree, the sources that go on, and the power of their weights (stored)."""
MOST_LINKS_FOR_ALL_WALKS = 300_000  # past this the first is enough, and the others take half of the time
SECOND_STEP = 50  # the best items of one signal, whose own neighbours make another (stored)
LOW_PASS_RANKS = 16, 64, 256  # dense graphs are best served by few directions, and sparse ones by many (stored)
LOW_PASS_EXPONENT, LOW_PASS_SMOOTHING = 0.4, 2  # items of one link would otherwise take the top directions (stored)
STALE_GROWTH = 1.25  # an item whose links have grown by more since the fit has its neighbours found again

# Times
RECENT_DECAY, LATEST_DECAY = 0.93, 0.7  # for each later link of the source: a taste, and a session (stored)
SEQUENCE_WINDOW, SEQUENCE_DECAY = 20, 0.9  # links this close in a history are taken to follow one another
TREND_HALF_LIFE = 0.1  # as a share of all links, so that it needs no unit of time (stored)

# Side relations and features
MOST_SIDE_PATHS = 20  # on each side, the largest first; each costs time in every answer
MOST_FOLLOWED = 2  # item-side paths that are also followed by the item neighbours
LARGEST_PRODUCT = 4  # two hops are multiplied out only if that takes at most this many times their edges
PROPOSED_BY_ATTRIBUTE = 200  # a genre proposes only its best items, though all are scored by it (stored)
MOST_NUMBERS = 8  # numeric columns that the ranker sees one by one; more are an embedding, compared by cosine
EMBEDDING_WIDTH = 64  # of such an embedding's principal components
QUANTILES = 64  # numbers are compared by rank, so that neither units nor outliers matter
NUMBER_BINS = 8  # sources in one such quantile of a column count as sharing it (stored)
FEATURE_SAMPLE = 20_000  # rows that the coding of features is fitted on

# Candidates
PROPOSED, CANDIDATES = (
    100,
    200,
)  # each signal's best, and how many are kept of all; they hold two to three times what the top 20 find
FUSION_OFFSET = 20  # in reciprocal rank fusion; low, so that one signal's best item is not outvoted
SCALE_TOP, SCALE_GAIN = 20, 4  # a signal is taken against its best candidates, and is linear well below them (stored)
BROAD_SHARE = 1 / 16  # a walk that goes on from so many of a small matrix's rows is quicker by a dense product
SOURCES_AT_ONCE = 128  # amortises SciPy's overhead, and keeps a batch's products small

# The ranker
RANKERS = 2  # their mean is better and steadier than either, and they are trained side by side
HIDDEN = 32, 16  # a linear ranker cannot weigh a signal by how much is known of the source
FIRST_TRAINED, HITS_TRAINED, MISSES_TRAINED = 32, 16, 32  # of the candidates; all 200 take longer and teach no more
TAIL_SAMPLES, TAIL_WEIGHT = 8, 0.1  # items beyond the candidates, so that any pair can be scored; the top counts more
EPOCHS, FEWEST_STEPS, GROUPS_A_STEP, LEARNING_RATE = 4, 300, 64, 2e-2  # the validation loss has settled by then
WHITENING_FLOOR = 0.1  # of a variance; directions that hardly vary would otherwise be stretched into noise
WEIGHT_DECAY, MOST_WEIGHT_DECAY = 0.3, 0.7  # the first is for all the groups, and it rises as they get fewer
VALIDATION_SHARE, MOST_VALIDATED, CHECKS = 0.1, 500, 6  # enough to stop before a small graph is overfitted
PRIOR_WEIGHT, PRIOR_POPULARITY = 3.0, 0.1  # before training, all signals share the first, and popularity breaks ties

# Repeats. Times are in horizons, and a horizon is the last tenth of the time that the links span.
REPEAT_SHARE = 0.1  # of a window's links; with fewer that were made before, a list of new items serves better
STRAY_SHARE = 0.001  # of the times at either end, which may be absurd
REPEAT_CUTOFFS, SOURCES_A_CUTOFF, KEPT_NEGATIVES = 4, 1000, 0.15
NEWCOMER_SHARE = 0.08  # training sources that keep only their latest basket
HABIT_HALF_LIVES, BASKET_HALF_LIVES, SALES_HALF_LIVES = (0.3, 1, 4), (3, 15), (0.15, 0.6, 3)  # (stored)
TASTE_HALF_LIFE, DEMAND_HALF_LIFE = 4, 1.5  # of a source's own purchases, and of its neighbours' (stored)
NEIGHBOUR_EXPONENTS = 0.25, 0.6  # of an item's degree, in the likeness of two sources (stored)
REGRESSED_SOURCES, REGRESSED_ITEMS, TASTE_PENALTY = 2000, 5000, 1.5  # (stored)
OWN_CANDIDATES, NEW_CANDIDATES, BEST_SELLERS = 300, 20, 400
FEWEST_NEW_PLACES, MOST_NEW_PLACES = 0.01, 0.03  # between these, new items' share of the places is that of the sales
SOURCES_FOR_BOOSTS, MOST_AUDIENCE = 200, 0.05  # on average, a new item is shown to at most that share of the sources
MOST_JOINED = 3  # kinds of attribute whose combinations are signals (stored)
REPEAT_TREES = {
    "num_iterations": 200,
    "learning_rate": 0.06,
    "num_leaves": 24,
    "feature_fraction": 0.5,
    "lambda_l2": 5.0,
    "max_bin": 63,
}
LARGEST_LEAF = 100  # the fewest examples in a leaf, where there are plenty

# Evaluation
CUTOFF = 20  # as in the literature, so that scores compare

# Reasons
HUB_SHARE, HUB_DEGREE = 0.2, 100  # a node that joins so much of a type, and so many, says little of any one of them

# Filters
MOST_SCORED, FILTERED_CANDIDATES = 2000, 1000
"""Up to so many items that pass a filter are all scored. Of more, the signals propose the second number."""
MOST_ALIKE = 200  # further candidates by attributes alone, among the items with links and again among those with none
