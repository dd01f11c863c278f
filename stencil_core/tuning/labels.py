"""The tuned numbers of `stencil_core.labels`, one setting for every graph. docs/labels.md has the method."""

# Splits
FEWEST_LABELS = 30  # fewer cannot be split into folds and validated, so they keep the first linear model
SMALL_SET = 3000  # up to here each fold is split twice, since one small validation set would be noisy
VALIDATION_SHARE, MOST_VALIDATED = 0.2, 3000  # enough to stop a network, and to weigh four candidates
MOST_TRAINED = 100_000  # more labels still serve as inputs, which is where they help
MOST_TRAINED_AT_ONCE = 200_000  # by the folds that are fitted side by side, which bounds their memory
SCORED_ROWS = 4000  # the baseline is fitted for as many folds as give so many labels

# Inputs
OWN_COLUMNS = 256  # components of the node's words; its numbers are all kept
ROUND_COLUMNS, OPERATOR_COLUMNS = (128, 64), 24  # of the features' means over all relations; and over a single one
MOST_RELATIONS, MOST_DIRECTED, MOST_METAPATHS = 4, 2, 3  # the largest are kept apart; all count in the joint walk
FAR_ROUNDS, RELATION_ROUNDS, ROUND_DECAY = 6, 4, 0.7  # a sparse graph has few labels within two steps
PLENTY_OF_LABELS = 100  # within reach; where steps fan out so, further rounds move a score by under 0.1
LABEL_COLUMNS, FEWEST_CHANNELS = 440, 4  # bounds the labels' inputs however many classes there are
WIDEST_CODE, CODE_WIDTH = 100, 64  # more classes are projected at random, so that nothing is nodes by classes
LABEL_SHRINKAGE = 0.003  # a faint trace of a label is not taken for a unanimous vote

# Candidates
SMALL_LINEAR_SCALE = 1  # of the vectors, under a penalty of 1; it suits a few clean classes
LARGE_LINEAR_SCALE = 5  # and this suits many
FEWEST_FOR_RIVALS = 100  # below this, choosing among candidates only follows the validation set's noise
HIDDEN, DROPOUT, INPUT_DROPOUT = 128, 0.4, 0.15  # one layer, since the inputs are already aggregated
EPOCHS, FEWEST_STEPS, MOST_STEPS, BATCH_SIZE = 6, 60, 500, 256  # the validation loss has turned by then
LEARNING_RATE, WEIGHT_DECAY, CHECKS = 6e-3, 0.1, 6
FEWEST_FOR_TREES, MOST_TREE_CLASSES = 500, 4  # a tree for each class and round makes many classes slow
TREE_COLUMNS, OWN_TREE_COLUMNS = 8, 64  # trees do little with the later components of a block
MOST_TREES, FEWEST_ROUNDS, MOST_TREE_ROWS = 200, 10, 30_000  # they bound a fit's time
TREE_RATE, LARGEST_TREE_RATE = 0.08, 0.3  # for one tree a round, and for many classes
TREES = {
    "num_leaves": 15,
    "feature_fraction": 0.6,  # fewer would be faster, but lose where a few columns say most
    "feature_fraction_bynode": 0.5,
    "max_bin": 63,
    "lambda_l2": 3,
    "early_stopping_round": 10,
}

# The aggregates of dated rows
MOST_AGGREGATED = 10_000  # labels, for each of which every candidate aggregate is computed
AGGREGATE_SCREENING_TREES = 30  # half a forecast's, since each fold chooses its own columns
FEWEST_AGGREGATE_ROUNDS, LARGEST_AGGREGATE_RATE = 10, 0.25  # many classes share a forecast's number of trees

# Labels that were given before the latest rows
MOST_KEPT_VECTORS = 20_000  # each of a name's jobs stores them again
MOST_MOMENTS = 6  # at which the graph's inputs are computed

# The blend
BLEND_PENALTY = 1.5  # in nats for a weight of 1; a candidate must beat the linear model by more than luck would
LEAST_LINEAR_WEIGHT = 0.05  # validation on a few labels may find nothing in it; its order of the nodes stays even so
LARGEST_WEIGHT = 20  # as for the linear model's temperature

# Answers
KEPT_CLASSES = 16  # for each node; the others share what probability is left
COVERAGE = 0.9
ROWS_A_BAND, MOST_BANDS = 300, 5  # intervals differ by the size of the prediction, where there are labels enough
ROWS_IN_TOP_BAND = 40  # the highest band is halved for as long as each half has so many
ROWS_AT_ONCE, MOST_BLOCKS_AT_ONCE = 4096, 8
MOST_FOR_ALL_FOLDS = (
    100_000  # nodes with no label; more are predicted by one fold's models, which is five times as fast
)

# Reasons
MOST_REASONS = 5
LEAST_EXPLAINED_WEIGHT = 0.05  # in the blend; below it the aggregates did not matter
REASON_ROUNDS, REASON_ROUTES = 3, 3  # where no labelled node is near, the likeliest routes are followed so much further
REASON_SAMPLE, REASON_COLUMNS = 4000, 512  # they bound the table that a column's evidence comes from
