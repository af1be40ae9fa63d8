"""Measures of a partition: against the features, the graph, or a truth."""
