"""Every tuned number of the default method, with its reason. docs/defaults.md tells the method."""

VERSION = 1  # of the tree in a stage file; raise it whenever a tree would come out otherwise

# Which graph a table gets.
LONG_TABLE = 25_000  # rows; up to here every distinct row is a node
TRIAL_ROWS = 20_000  # of a long, wide table, to see whether anchors can stand for it
TRIAL_CUT = 0.05  # they can if its best level cuts less than this, or is made of Gaussian blobs
ANCHORS_PER_CLUSTER = 8  # with fewer, small clusters would get no anchor of their own
FINE_CUT = 0.25  # in many columns, a lower cut among groups of so few anchors shows such clusters
CURVE = 1.5  # the dimension up to which a graph is made of curves
MOST_AXES = 100  # principal axes; hundreds of clusters blur in fewer
ENOUGH_VARIANCE = 0.8  # a long table saves time with fewer axes, if they hold this share

# The neighbour graph.
MOST_NEIGHBOURS = 30
NEIGHBOURS_PER_ROOT = 0.6  # of √rows: a small table has small clusters
DECAY = 1.5  # of a weight, at the mean distance beyond the nearest neighbour
ONE_WAY = 0.2  # the worth of a neighbour that does not return the choice
FARTHEST = 30  # usual spacings; a very sparse cluster must not lose all its weight
OVERREACH = 2.0  # an edge fades once it is this many times longer than its far end's neighbourhood
STRAY_REACH = 3  # times the usual spacing: a row whose company is farther is an outlier
STRAY_GAP = 4  # times its own spacing: a loose group this far from all others is no outlier
USUAL = 0.9  # the quantile of the spacing that counts as usual
SMALLEST_ISLAND = 3  # outliers that may be a cluster of their own; pairs come by chance
MOST_STRAYS = 0.25  # of the rows; more than that are a sparse cluster

# The anchors of a long table.
ANCHOR_NEIGHBOURS = 12  # where rows are few, two adjacent anchors may by chance share none
OUTLYING = 5  # widths from its anchor, beyond which a row is an outlier
UNCOVERED = 0.01  # the share of rows farthest from any anchor, searched for rare clusters
CROWDING = 50  # outliers seldom crowd into a fiftieth of the volume that their gap spans
LEAST_CROWDING = 1.8  # the same as a ratio of lengths, for many columns

# A network or an affinity matrix.
STRONG_EDGES = 10  # for each node; weights beyond theirs grow only by their logarithm
FAINT = 1e-3  # of a strong edge; fainter ones of a dense matrix only cost time

# The tree.
FIRST_GROUP = 6  # nodes in a group of the finest level, in a small graph
FIRST_RESOLUTION = 300  # in a large graph: a higher one breaks communities into impure pieces
CELLS = 500  # groups whose graph is solved densely
COMPLETE = 0.5  # of the usual share of weight that leaves a group: below it, a group is a cluster
TURNS = 8  # the nodes move in this many batches; all at once they would swap for ever
MOST_SWEEPS, GROUP_SWEEPS = 12, 2  # over the nodes; and over groups, which merge again anyway
SETTLED = 0.003  # the share of nodes that may still move when a sweep is the last

# The choice of level.
NO_CUT = 0.02  # of one node's weight: smaller cuts and eigenvalues are all alike
STANDING = 0.75  # the power of the two ratios by which a level stands out
FULL_STEP, FULL_RISE = 2.0, 1.0  # their logs earn no more, so that the finest clear level wins
FINER = 1.5  # a level's cut is compared with that of this many times more clusters
MANY = 40  # clusters; among so many, a full rise in the cut is no accident
EXAMINED = 8  # levels with the largest steps, whose valleys are measured in a table of few columns
FURTHER_MERGES = 4  # below the chosen level, which are undone if they cross a full valley at a neck
VALLEY_WORTH, FULL_VALLEY = 0.3, 3.5  # in log score for each standard error, up to so many
VALLEY_ROWS = 1000  # counted for a pair, so that a slight dip in a long table is not a deep one
VALLEY_WINDOW = 0.2  # of the distance between two means, to each side of a point
NEAR_WINDOWS = (0.6, 0.25)  # the same for curved shapes, of the usual distance to the other one
THIN_CUT, CURVED_DOUBT = 1e-3, 2  # below this cut it is tried too, less so many standard errors
CLEAR_STEP, CLEAR_SUM = 0.55, 3.6  # a step, and that plus the valley, that show real clusters
BLOB_STEP, BLOB_VALLEY, BLOB_MISFIT = 0.3, 1.3, 0.2  # less is enough where Gaussian blobs fit
DECISIVE_STEP = 2.0  # data with no structure does not show such a rise in log λ
NETWORK_STEP = 1.0  # nor, in a network, such a one
TESTED_NODES = 1000  # a sample of this size is compared with data that has no structure
MOST_DRAWS = 4  # of such data, for a small table, whose cuts vary more by chance
TESTED_CLUSTERS = 30  # about the most that such a sample can show
ABOVE_NOISE = (7, 3.5)  # over √rows: by how much, in log, its walk or its score must beat theirs
ABOVE_LINE = 14  # the same for the step and the rise, where only distances are known
LEAST_LEAD = 0.25  # and at least by this, as a greedy tree's chance does not fall with the rows
ABOVE_CHANCE = 1.08  # times the modularity of a random network
LEVELS_APART = 2.5  # the least ratio of k between levels worth a look, unless they are clear
MOST_LEVELS = 4
SMALL_LEVEL = 20  # nodes for each cluster, below which a level must be clear to be shown

# The cut at one k: (whether the cells' weights are flattened, pieces for each cluster, the power
# of the weight in merging them). No one of these suits all data, so the likeliest result is taken.
STARTS = (
    (False, 1, 1.0), (False, 2, 0.5), (False, 3, 0.5), (False, 3, 1.0),
    (True, 1, 1.0), (True, 2, 0.5), (True, 3, 0.5),
)  # fmt: skip
FLATTENING = 0.7  # the power of flattened weights, so that a tight clump takes no eigenvector
FLAT_FLOOR = 0.1  # of their mean, added to them all, so that a small component takes none either
CUT_WORTH = 0.2  # of log cut, beside the likelihood, which alone would halve a ring to even sizes
HEAD_START = 0.1  # in likelihood, for joining separate parts by nearness and not for even sizes
WALK_STEPS = 8  # the most steps of the walk that smooths the boundaries
WALK_FLOOR = 0.02  # smaller shares of it are dropped, to keep it sparse

# The Gaussian mixture that redraws the boundaries of overlapping blobs.
SAMPLED_ROWS = 10_000  # for it, and for the valleys
MIXTURE_STEPS = 15
ROWS_PER_GAUSSIAN = 50  # fewer cannot place one in many columns, or repay the time in few
DOUBT, WIDE_DOUBT = 1e-4, 0.02  # a lower cut leaves no boundary in doubt
FULL_COLUMNS = 20  # beyond this, all clusters share one covariance
ALLOWANCE = 1.2  # in log cut: it may about triple, if the mixture fits perfectly
MISFIT_PRICE = 3  # of a nat for each row
WIDE_ALLOWANCE = 0.4  # in many columns the misfit cannot be measured; images triple their cut

UNBACKED = 0.25  # the confidence that is lost where the spectrum has no step at k
VOTERS = 5  # nodes that label a new row of a wide table
