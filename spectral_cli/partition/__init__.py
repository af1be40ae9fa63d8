"""From embeddings or features to clusters, and the rules that label further rows."""
