"""The only place with Cypher."""
