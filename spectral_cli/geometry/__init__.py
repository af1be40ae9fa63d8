"""Distances, nearest points and centres: what graphs and partitions are both built from."""
