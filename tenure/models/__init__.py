"""The embedder, the token counter and the NLP pipeline."""
