"""The tuned numbers of `stencil_core.features`, each with its reason."""

# Numbers or words
WIDEST_TABLE = 64  # no vocabulary is this small, so a mostly empty column here is a number with gaps
FILLED_IN_TABLE = 0.05  # the share of nodes that must fill a column of such a table for it to be numeric
FILLED_OTHERWISE = 0.5  # few words occur in most documents

# Scaling
SCALE_IN_DEVIATIONS = 3  # a column's scale, in median absolute deviations; all but its outliers lie within it

# Unit rows, by which content is compared
CONTENT_SAMPLE = 20_000  # the rows that quantiles and latent axes are fitted on
NUMBERS_LIKE_A_TEXT = 16  # so many numeric columns weigh as much as a node's words, so a lone price decides little
QUANTITIES_LIKE_THE_REST = 32  # in content, so many quantities weigh as much as all the words and tags
RANK_STEPS = 100  # a quantity's rank is known to a hundredth
FARTHEST_NUMBER = 3  # in standard deviations, so that one wild value does not make up a node's whole row

# Sketches
SKETCH_ROWS = 4000  # principal components are found on so many rows, and applied in blocks of as many
SUBSPACE_ROUNDS = 3  # a correlation needs only the leading subspace, roughly, and not each of its axes

# Names
GRAM_LENGTHS = 3, 4  # chosen on Abt-Buy
LONGEST_NAME = 200  # characters; it bounds the work where a whole text was mapped as the name
