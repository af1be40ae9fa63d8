"""The default method: a graph in, a tree of partitions and its cuts out. Arrays only."""
