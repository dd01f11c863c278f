"""Completing a knowledge graph."""

# Rules
MINED_TRIPLES = 1000  # of each relation, whose ends the search for bodies tries to join
MINED_EDGES = 16  # from each end of such a triple
TRIED_BODIES = 100  # of each length, for each relation
KEPT_RULES = 80  # for each hop
MOST_PATHS = 200  # from one source along one body
COUNTED_PATHS = 50_000_000  # that all hops together may walk, to count how often their rules are right
FEWEST_SHARES = 50  # of those; a graph of few relations needs no more for each
MOST_COUNTED_SOURCES = 4000
UNSEEN_CASES = 5  # taken as wrong, so that a rule which was right twice in two cases is not certain
FEWEST_TRUE_CASES = 2
LEAST_CONFIDENCE = 0.005
RESTATING = 0.9  # a rule of one hop that is right so often only says a triple again, as an inverse does

# The factorisation
RANK, GPU_RANK = 128, 512  # complex numbers for each entity
LEAST_RANK = 16
MOST_VALUES, GPU_MOST_VALUES = 2**27, 2**28  # in the entities' table, which the API holds too
NEGATIVES, GPU_NEGATIVES = 512, 65_536  # entities that each step scores; all, where there are no more
BATCH = 1000  # triples, each of which is asked both ways
FEWEST_BATCHES = 4  # in a pass over a small graph
EPOCHS = 20
FEWEST_STEPS, MOST_STEPS, GPU_MOST_STEPS = 200, 6000, 20_000
LEARNING_RATE = 0.3  # Adagrad's
INITIAL_SCALE = 1e-3
RELATION_WEIGHT = 0.25  # of predicting a triple's relation from its ends (Chen et al., 2021)
NEGATIVE_POWER = 0.75  # negatives are drawn by their degree to this power
PENALTIES = 0.01, 0.04, 0.12  # N3's weights that are tried; the middle one stands where nothing can be held out
TRIAL_SHARE = 0.2  # of the steps, for each of those, at half the rank
FINAL_SHARE = 0.25  # further steps, in which the held-out triples are learned too
FEATURE_WIDTH = 32  # principal components of each type's features

# Held-out triples
HELD_OUT_SHARE, MOST_HELD_OUT = 0.08, 9000
FEWEST_HELD_OUT = 20  # fewer cannot fit a ranker, or tell a score from luck
EVALUATED_SHARE = 0.3  # of them, which play no part in any choice
MOST_TRIAL_TRIPLES = 2000

# Ranking
CANDIDATES = 64  # for each source, or as many as are asked for
RULE_PRIORITY = 0.1  # of a rule's confidence, beside the factorisation's probability, in choosing them
RULE_POWER = 3  # with no trees, targets share the rules' part by their confidences to this power
SCORES_AT_ONCE = 2**22
FEWEST_RANKED_ANSWERS = 300  # with fewer, trees would learn noise, and a fixed mixture ranks
RANKER = {
    "objective": "binary",
    "num_iterations": 150,
    "learning_rate": 0.06,
    "num_leaves": 31,
    "min_sum_hessian_in_leaf": 5,
    "lambda_l2": 10,
    "feature_fraction": 0.7,
    "max_bin": 63,
}

# Missing links
STRONG_RULE = 0.5  # rules as confident are applied to every source, in the search for those that lack a link
MOST_STRONG_RULES = 5  # of those, for each relation
MOST_SEARCHED_SOURCES = 20_000  # for each relation
SAMPLED_SOURCES = 1000  # for each relation, as examples of those that lack nothing
SHORTLIST = 2000  # sources, each with a relation, whose targets are then ranked
MISSING_CANDIDATES = 8  # for each of those
GAP_TREES = RANKER | {"num_iterations": 40, "learning_rate": 0.15, "num_leaves": 15}
