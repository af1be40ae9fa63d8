"""What the clusters are: their traits, words, typical rows and map."""
