"""One run through the stages. Each is computed when first needed, unless a stage file holds it."""

import dataclasses
from functools import cached_property

from spectral_cli import progress
from spectral_cli.dataset.dataset import Dataset
from spectral_cli.embedding.spectrum import Embedding, anchors_suffice, embed
from spectral_cli.errors import InputError
from spectral_cli.graph.build import table_graph
from spectral_cli.graph.graph import Graph
from spectral_cli.io import source
from spectral_cli.method.automatic import Rounder
from spectral_cli.options import DEFAULT_MAX_K, EmbedOptions, Options


class Run:
    def __init__(
        self,
        data: Dataset,
        options: Options,
        graph: Graph | None = None,
        embedding: Embedding | None = None,
        checksum: str | None = None,
    ) -> None:
        """A `checksum` marks a run that resumes from a stage file."""
        self.data, self.options, self.checksum = data, options, checksum
        self.seed = options.seed or 0
        self.built_graph, self.built_embedding = graph, embedding
        self.resumed = None if checksum is None else "embedding" if embedding else "graph"
        self.max_k = embedding.max_k if embedding else options.embed.max_k or DEFAULT_MAX_K
        self._gap_wanted = True

    def expect(self, k: int, with_gap: bool = False) -> None:
        """Announce the largest k that will be asked for, before any eigenvector is found."""
        if self.resumed == "embedding" and k > self.max_k:
            raise InputError(
                f"-k {k} is above the --max-k {self.max_k} of {self.data.name}. "
                f"Embed again with --max-k {k}."
            )
        if not self.built_embedding and not self.options.embed.max_k:
            self.max_k = k
        self._gap_wanted = with_gap

    @property
    def input_checksum(self) -> str:
        return self.checksum or source.checksum(self.data.sources)

    def aside(self, options: EmbedOptions) -> "Run":
        """A run on the same graph, with an embedding of its own."""
        return Run(self.data, dataclasses.replace(self.options, embed=options), self.graph)

    @property
    def graph(self) -> Graph:
        if self.built_graph is None:
            encoder = self.data.encoder
            assert encoder and self.data.features is not None
            with progress.step("Building the graph"):
                self.built_graph = table_graph(
                    self.data.features,
                    self.options.graph,
                    self.seed,
                    numeric=len(encoder.numeric),
                    categories=len(encoder.categories),
                    sampled=self.data.sampled,
                    anchors_suffice=anchors_suffice,
                )
        return self.built_graph

    @property
    def rounds_by_itself(self) -> bool:
        """Whether labels come from the automatic rounding, which needs only the graph."""
        textbook = self.options.embed.laplacian != "symmetric" or self.options.embed.regularize
        return self.graph.automatic and self.options.label.assign == "auto" and not textbook

    @property
    def embedding(self) -> Embedding:
        if self.built_embedding is None:
            graph, gap = self.graph, self._gap_wanted or self.graph.automatic
            with progress.step("Finding eigenvectors"):
                self.built_embedding = embed(graph, self.options.embed, self.max_k, gap, self.seed)
        return self.built_embedding

    @cached_property
    def rounder(self) -> Rounder:
        return Rounder(self.graph, self.seed)
