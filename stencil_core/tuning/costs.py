"""What one unit of each kind of work costs, for the forecast: fitted to the runs of benchmarks/choosing.py."""

# Bytes
PROCESS_BYTES = 350e6  # the interpreter with its libraries loaded, before any graph
NODE_BYTES = 150  # an id as a Python string, with its place in lists and in an index
EDGE_BYTES = 16  # a 64-bit weight and a 64-bit column
HOP_EDGE_BYTES = 28  # a move of a view, in SciPy's form and in torch's
REUSED_BYTES = 100e6  # a larger step gets its memory anew from the system each time
LIST_BYTES = 30e3  # a ranker's training list, with some 30 inputs for each item, held twice while it is joined
LINK_BYTES = 60  # a predicted link in its splits and weightings
RANKED_NODE_BYTES = 3000  # a source's or an item's rows in the truncated SVD, and an item's neighbours

# Seconds
RANKER_SECONDS = 3  # training it, which takes a fixed number of steps
LIST_SECONDS = 2e-3  # a source's signals and candidates
LINK_SECONDS = 2e-5  # a predicted link in three fits of the item models
JOB_SECONDS = 0.2  # what the smallest job takes to start and to write its files
STORED_NODE_SECONDS = 2e-5  # reading and writing a node's id, name and label
SCORED_NODE_SECONDS = 1e-4  # ten runs of nearest neighbours and of k-means, for one node at 64 dimensions
HOP_EDGE_SECONDS = 1e-7  # transposing and normalising one edge of a hop
MOVE_SECONDS = 2e-8  # one step of a random walk, which is a look-up that misses the cache
VALUE_SECONDS = 5e-10  # one float in an elementwise pass, which memory's bandwidth bounds
SPARSE_PRODUCT_SECONDS = 2e-10  # one multiply-add of a sparse matrix with a dense one
DENSE_PRODUCT_SECONDS = 2.5e-11  # one multiply-add in BLAS
VIEW_STEP_SECONDS = 1e-3  # Python's and autograd's overhead for one view in one training step
FRESH_BYTE_SECONDS = 1.5e-9  # the page faults of memory that is touched for the first time

# On a GPU. These follow one H100's runs of a million and of five million nodes (docs/benchmarks.md).
GPU_LEAST_BYTES = 200e6  # the libraries' work space
GPU_EDGE_BYTES = 14  # a column and a weight, and some of them again for the walks
GPU_SPARE_VECTORS = 1.5  # matrices as large as the vectors, besides one for each view
GPU_TEMPORARIES = 3  # row blocks that are held at once
GPU_FIT_SHARE = 0.4  # of the time that a fit takes on two cores

# Assumptions
TEMPORARY_SHARE = 0.05  # of a job's large arrays: the samples and temporaries that no budget holds
USUAL_STEPS = 100  # about where early stopping comes, which cannot be known before training
PROBED_ROWS = 64  # enough to tell a mostly full feature matrix from a mostly empty one
