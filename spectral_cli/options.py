"""What a user may choose, grouped by the stage that it belongs to.

A field's name is its flag's.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any

METHODS = ("spectral", "kmeans", "kmedians", "kmedoids", "gmm")
ESTIMATORS = ("auto", "eigengap", "gap", "bic", "gmeans", "xmeans", "daspec", "selftuning")
DEFAULT_MAX_K = 20


@dataclass(frozen=True)
class FileOptions:
    input_kind: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    encoding: str | None = None
    sheet: str | None = None
    transpose: bool = False


@dataclass(frozen=True)
class ColumnOptions:
    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    id: str | None = None
    truth: str | None = None
    categorical: str = "auto"
    scale: str = "auto"
    missing: str = "skip"
    transform: str = "auto"


@dataclass(frozen=True)
class GraphOptions:
    graph: str = "auto"
    neighbors: int | None = None
    radius: float | None = None
    anchors: int | None = None
    kernel: str = "auto"
    sigma: float | None = None
    metric: str = "euclidean"

    def resolved(self) -> "GraphOptions":
        """An option that only some graphs have chooses the usual one of them."""
        asking = {"radius": self.radius, "anchors": self.anchors}
        asking["knn"] = self.sigma or self.kernel != "auto"
        implied = next((graph for graph, asked in asking.items() if asked), "auto")
        return replace(self, graph=implied) if self.graph == "auto" else self

    @property
    def needs_every_row(self) -> bool:
        return self.resolved().graph not in ("auto", "anchors")


@dataclass(frozen=True)
class EmbedOptions:
    laplacian: str = "symmetric"
    regularize: float | None = None
    max_k: int | None = None
    tol: float = 1e-5


@dataclass(frozen=True)
class LabelOptions:
    assign: str = "auto"
    restarts: int | None = None
    covariance: str = "full"


@dataclass(frozen=True)
class Options:
    file: FileOptions = field(default_factory=FileOptions)
    table: ColumnOptions = field(default_factory=ColumnOptions)
    graph: GraphOptions = field(default_factory=GraphOptions)
    embed: EmbedOptions = field(default_factory=EmbedOptions)
    label: LabelOptions = field(default_factory=LabelOptions)
    truth_file: str | None = None
    seed: int | None = None
    given: frozenset[str] = frozenset()  # the fields that the command line set
    estimators: tuple[str, ...] = ()

    @property
    def cap(self) -> int | None:
        """The most clusters that the default method may choose. A stage file sets no limit."""
        return self.embed.max_k if "max_k" in self.given else None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def names_of(*groups: Any) -> set[str]:
    return {entry.name for group in groups for entry in fields(group)}
