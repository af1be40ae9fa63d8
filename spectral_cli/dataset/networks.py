"""From an edge list or a square matrix to a dataset and its graph."""

import numpy as np

from spectral_cli import progress
from spectral_cli.dataset.dataset import Dataset, Facts, Fitted, Reader
from spectral_cli.errors import UsageError
from spectral_cli.graph.build import distance_graph, given_graph
from spectral_cli.graph.graph import Graph
from spectral_cli.io.blocks import Block, HeldPart, Request
from spectral_cli.io.network import Network
from spectral_cli.io.scan import Scan
from spectral_cli.options import Options, flag, names_of

_TABLE_ONLY = {"id", "categorical", "scale", "missing", "metric"}


def network_dataset(
    name: str, kind: str, network: Network, options: Options
) -> tuple[Dataset, Graph]:
    foreign = _TABLE_ONLY | (set() if kind == "distances" else names_of(options.graph))
    if misplaced := sorted(options.given & foreign):
        raise UsageError(f"{flag(misplaced[0])} does not apply to {name}, which is read as {kind}.")
    if options.table.truth and not options.truth_file:
        raise UsageError(f"--truth names a column of a table. For {name}, use --truth-file.")
    with progress.step("Building the graph"):
        if kind == "distances":
            graph = distance_graph(network.matrix, options.graph)
        else:
            graph = given_graph(network.matrix)
    rows, scan = network.matrix.shape[0], None
    if network.names is not None:
        scan = Scan([HeldPart(Block(np.empty((rows, 0)), {0: network.names}))], Request())
    data = Dataset(
        name,
        Facts(kind, network.description, rows, "node", notes=network.notes),
        Fitted(np.arange(rows), {}),
        scan=scan,
        reader=Reader(None, id=0 if scan else None),
        warnings=[f"{note}." for note in network.notes if note.startswith("columns not used")],
    )
    return data, graph
