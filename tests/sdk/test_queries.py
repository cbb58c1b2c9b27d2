import pkgutil
from importlib import import_module
from importlib.resources import files

import graphql

from tenure import sdk
from tenure.sdk import queries


def test_every_query_fits_the_committed_schema():
    schema = graphql.build_schema((files("tenure") / "api/schema.graphql").read_text(encoding="utf-8"))
    modules = [import_module(f"tenure.sdk.{module.name}") for module in pkgutil.iter_modules(sdk.__path__)]
    known = [
        *queries.NODES.values(),
        *(q for module in modules for q in vars(module).values() if isinstance(q, queries.Query)),
    ]
    assert queries.CONTEXT in known
    errors = [error.message for query in known for error in graphql.validate(schema, graphql.parse(query.text))]
    assert errors == []
