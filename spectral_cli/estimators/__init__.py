"""The textbook ways to choose the number of clusters, one in each file."""
