"""Builds a task's context: seed, expand, rank, pack, receipt."""
