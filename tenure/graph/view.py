"""What a read may see, and the macros by which every statement says so in the same words."""

import re
from dataclasses import dataclass
from functools import cache

from tenure.ontology.times import Instant


@dataclass(frozen=True, slots=True)
class View:
    """`audiences` is None for a caller who may read everything."""

    audiences: tuple[str, ...] | None
    as_of: Instant
    known_at: Instant


# Opens a statement that may run twice, and takes and gives only JSON's types. It has a faster way to Neo4j.
REPEATABLE = "REPEATABLE"
VERSION = "CYPHER 25 "

_PARAMETER = re.compile(r"\$(\w+)")
_OPAQUE = re.compile(r"(?<![\w'])@([a-z_]+)")
_READABLE = r"(@audiences IS NULL OR \1.audience IN @audiences)"
_KNOWN = _READABLE + r" AND \1.known_from <= $known_at AND \1.known_to > $known_at"
_CURRENT = _KNOWN + r" AND \1.valid_from <= $as_of AND \1.valid_to > $as_of"
_MACROS = {
    "READABLE": f"({_READABLE})",
    "KNOWN": f"({_KNOWN})",
    "CURRENT": f"({_CURRENT})",
    "LABELLED": r"all(choices IN @labels WHERE any(label IN choices WHERE label IN \1.labels))",
    # What a `Candidate` reads.
    "CANDIDATE": r"[SIMILARITIES(\1), RANKED_ON(\1)]",
    "SIMILARITIES": r"""vector.similarity.cosine(\1.vector, $vector),
        CASE WHEN @topic IS NOT NULL THEN vector.similarity.cosine(\1.vector, @topic) END""",
    "RANKED_ON": r"\1{.*, vector: null, tags: null}",
    # A searchable record's properties, less those that only the indexes read.
    "FIELDS": r"\1{.*, vector: null, body: null, tags: null}",
}


@cache
def expand(statement: str) -> tuple[str, frozenset[str], frozenset[str]]:
    """The Cypher, the parameters that it names, and those that it takes inside the map `$opaque`.

    `READABLE(n)` tests the scope, `KNOWN(n)` also `known_at`, and `CURRENT(n)` also `as_of`.

    `@name` is a parameter that the planner cannot see. Neo4j plans a statement anew, for up to a second, for each
    combination of its parameters' types and rough lengths.
    """
    statement = statement.removeprefix(REPEATABLE)
    for name, replacement in _MACROS.items():
        statement = re.sub(rf"\b{name}\((\w+)\)", replacement, statement)
    opaque = frozenset(_OPAQUE.findall(statement))
    statement = _OPAQUE.sub(r"$opaque.\1", statement)
    # A user's own server may default to Cypher 5. The few statements that must run on any version say so.
    cypher = statement.removeprefix("ANY VERSION") if statement.startswith("ANY ") else VERSION + statement
    return cypher, frozenset(_PARAMETER.findall(cypher)), opaque
