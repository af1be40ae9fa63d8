"""Measurements of speed, memory and quality. Run them with make; see docs/figures.md."""

import os

# Clustering in this process must sum in the order that the command does.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
