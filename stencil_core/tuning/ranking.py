"""The numbers of the rule that ranks and chooses metapaths, set on ACM, IMDb, DBLP, Freebase and Last.fm."""

# How many
MOST_CANDIDATES = 32  # each is scored against every other, so the work grows with the square of this
MOST_CHOSEN = 5  # each view adds its share to the time and memory of training
MOST_COARSE = 2  # more coarse views would swamp the fine ones
VIEW_CACHE_BYTES = 2**28  # for candidates' views between the two passes; less than a job's process starts with

# Samples and sketches
SAMPLED_NODES = 2000  # a correlation over so many has a standard error of about 0.02 in each column
WALKS_PER_NODE = 48  # their ends stand in for a node's neighbours, at a cost that does not grow with its degree
SKETCH_COLUMNS = 32  # few enough that a sketch of every node is small beside its features
SMOOTHING_ROUNDS = 4  # enough for a community to share a position, too few for a view to become one point
EXTENT_PROBES = 256  # nodes that a view's pairs are estimated from: four passes, with one bit of a word for each

# Agreement
CHANCE_AGREEMENT = 0.03  # what random links may reach by luck, among a few thousand nodes
AMPLE_AGREEMENT = 0.2  # a view that reaches it is worth having, however good the best one is
SHARE_OF_BEST = 0.25  # of the first choice's agreement; a view below it adds more noise than signal
COARSE_SHARE_OF_BEST = 0.75  # a coarse view pulls many nodes together, so it does more harm when it is wrong
TWIN_LIKENESS = 0.75  # views whose positions correlate more are one grouping, which would count twice
NESTED_TWIN_LIKENESS = 0.6  # where one metapath walks all the relations of the other, itself a sign of a copy

# Reach and coverage
COARSE_REACH = 5  # neighbours, in square roots of the number of nodes; past it, a view has only a few groups
UNIFORM_REACH = 0.9  # of all nodes; a view with no positions that reaches fewer may still tell some apart
RARE_SHARE = 0.05  # of the widest coverage; a view below it costs as much as any other, and moves few vectors
MANY_UNREACHED = 0.1  # a weak view is kept if it alone covers so many nodes, which have nothing else to go by
