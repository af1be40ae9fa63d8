"""Stage and model files: their schema, and how older versions are read."""
