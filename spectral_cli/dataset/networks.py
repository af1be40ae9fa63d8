"""From a list of pairs or a square matrix to a dataset and its graph."""

import numpy as np

from spectral_cli import progress
from spectral_cli.dataset.dataset import Dataset, Facts, Fitted, Reader
from spectral_cli.errors import InputError, UsageError
from spectral_cli.graph.build import given_graph
from spectral_cli.graph.graph import Graph
from spectral_cli.io import arrow
from spectral_cli.io.blocks import Block, HeldPart, Request, Texts
from spectral_cli.io.edge_signs import TABLE_ONLY
from spectral_cli.io.labels import Coded
from spectral_cli.io.network import AS_DISTANCES, Network
from spectral_cli.io.scan import Scan
from spectral_cli.method.routes import distance_graph
from spectral_cli.options import Options, flag, names_of


def check_network_options(name: str, kind: str, options: Options) -> None:
    foreign = TABLE_ONLY | (set() if kind in AS_DISTANCES else names_of(options.graph))
    if misplaced := sorted(options.given & foreign):
        raise UsageError(f"{flag(misplaced[0])} does not apply to {name}, which is read as {kind}.")
    if options.table.truth and not options.truth_file:
        raise UsageError(f"--truth names a column of a table. For {name}, use --truth-file.")


def network_dataset(
    name: str, kind: str, network: Network, options: Options
) -> tuple[Dataset, Graph]:
    if kind in AS_DISTANCES and not network.has_distances:
        raise InputError(f"{name} gives no value for any two nodes: all are missing or infinite.")
    with progress.step("Building the graph"):
        if kind in AS_DISTANCES:
            graph = distance_graph(network.matrix, options.graph)
        else:
            graph = given_graph(network.matrix)
    rows, scan, descriptors = network.matrix.shape[0], None, {}
    if network.names is not None:
        scan = Scan([HeldPart(Block(np.empty((rows, 0)), {0: network.names}))], Request())
    if network.sides:  # kept as a category of the nodes, which stage files save
        codes = np.repeat(np.arange(2, dtype=np.int8), list(network.sides.values()))
        descriptors["side"] = Coded(list(network.sides), codes)
    data = Dataset(
        name,
        Facts(kind, network.description, rows, "node", notes=network.notes),
        Fitted(np.arange(rows), descriptors),
        scan=scan,
        reader=Reader(None, id=0 if scan else None),
        warnings=network.warnings,
    )
    return data, graph


def side_column(data: Dataset, rows: slice = slice(None)) -> dict[str, Texts]:
    """What follows `node` in the output for a bipartite network; nothing for any other input."""
    if data.facts.kind != "bipartite":
        return {}
    sides = data.fitted.descriptors["side"]
    return {"side": arrow.take(arrow.from_strings(sides.levels), sides.codes[rows])}
