"""From a graph to its spectrum: Laplacians and the eigensolver."""
