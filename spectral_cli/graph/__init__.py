"""From features or distances to an affinity graph."""
