"""The router's two learned parts: a dictionary of word vectors, and the pair model."""
