"""One run through the stages. Each is computed when first needed, unless a stage file holds it."""

import dataclasses
from collections.abc import Callable
from functools import cached_property

from spectral_cli import progress
from spectral_cli.dataset.dataset import Dataset
from spectral_cli.embedding.spectrum import Embedding, embed
from spectral_cli.graph.graph import Graph
from spectral_cli.io import source
from spectral_cli.method import recipe
from spectral_cli.method.choice import Chooser
from spectral_cli.method.partitions import Partitions
from spectral_cli.method.routes import anchors_are_too_few, table_graph
from spectral_cli.method.tree import Tree
from spectral_cli.options import DEFAULT_MAX_K, Options


class Run:
    def __init__(
        self,
        data: Dataset,
        options: Options,
        graph: Graph | None = None,
        embedding: Embedding | None = None,
        tree: Tree | None = None,
        resumed: str | None = None,
        checksum: str | None = None,
    ) -> None:
        """A run that is `resumed` names the kind of its stage file, and its input's `checksum`."""
        self.data, self.options, self.resumed, self.checksum = data, options, resumed, checksum
        self.seed = options.seed or 0
        self.built_graph, self.built_embedding, self._tree = graph, embedding, tree
        self.max_k = options.embed.max_k or DEFAULT_MAX_K  # of the embedding
        self.max_k = min(self.max_k, embedding.max_k) if embedding else self.max_k
        self.chosen_k: int | None = None  # set once the default method has chosen it
        self.warn: Callable[[list[str]], None] = lambda _: None
        self._gap_wanted = True

    def expect(self, k: int, with_gap: bool = False) -> None:
        """Announce the largest k that will be asked for, before any eigenvector is found."""
        if not self.built_embedding and not self.options.embed.max_k:
            self.max_k = k
        self._gap_wanted = with_gap

    def allow_for(self, k: int) -> None:
        """Give a long table the neighbour graph, if its anchors are too few for k clusters."""
        if self.cuts_the_tree and anchors_are_too_few(self.graph, k):
            options = dataclasses.replace(self.options.graph, neighbors=recipe.MOST_NEIGHBOURS)
            self.options = dataclasses.replace(self.options, graph=options)
            self.built_graph = self.built_embedding = self._tree = None
            for stale in ("partitions", "chooser"):
                vars(self).pop(stale, None)

    @property
    def input_checksum(self) -> str:
        return self.checksum or source.checksum(self.data.sources)

    @property
    def graph(self) -> Graph:
        if self.built_graph is None:
            features, sampled = self.data.points("A graph"), self.data.sampled
            with progress.step("Building the graph"):
                self.built_graph = table_graph(features, self.options.graph, self.seed, sampled)
        return self.built_graph

    @property
    def cuts_the_tree(self) -> bool:
        """Whether labels come from the default method, and not from a textbook's rounding."""
        graph, options = self.graph, self.options.embed
        given = graph.route == "given" and options.regularize is None
        usual = options.laplacian == "symmetric" and self.options.label.assign == "auto"
        return usual and (given or (graph.automatic and not options.regularize))

    @property
    def embedding(self) -> Embedding:
        if self.built_embedding is None:
            graph, options, gap = self.graph, self.options.embed, self._gap_wanted
            with progress.step("Finding eigenvectors"):
                self.built_embedding = embed(graph, options, self.max_k, gap, self.seed)
        return self.built_embedding

    @cached_property
    def partitions(self) -> Partitions:
        graph = self.graph
        with progress.step("Growing the tree"):
            return Partitions(graph, self.data.features, self._tree)

    @cached_property
    def chooser(self) -> Chooser:
        return Chooser(self.partitions)
