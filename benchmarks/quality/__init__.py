"""Retrieval quality on public data, beside baselines and ablations from the same run."""
