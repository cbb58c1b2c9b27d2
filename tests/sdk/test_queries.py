from importlib.resources import files

import graphql

from tenure.sdk import queries


def test_every_query_fits_the_committed_schema():
    schema = graphql.build_schema((files("tenure") / "api/schema.graphql").read_text(encoding="utf-8"))
    known = [*queries.NODES.values(), *(q for q in vars(queries).values() if isinstance(q, queries.Query))]
    assert queries.CONTEXT in known
    errors = [error.message for query in known for error in graphql.validate(schema, graphql.parse(query.text))]
    assert errors == []
