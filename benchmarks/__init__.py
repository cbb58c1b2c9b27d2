"""Measurements of Tenure on public data. Each takes the path of its data as an argument."""
