"""Clients of the GraphQL API. Import their public names from `tenure`."""
