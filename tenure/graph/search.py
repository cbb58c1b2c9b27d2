"""Seeds from the vector index and the full-text index."""

from collections.abc import Sequence
from dataclasses import dataclass

from tenure.graph.candidates import Candidate, Probe
from tenure.graph.searchables import LIVE
from tenure.graph.store import Reader
from tenure.graph.view import View
from tenure.ontology.times import BEGINNING, FOREVER, LATEST, Instant

# Lucene refuses a query of more than 1,024 clauses, and those of the metadata filter count too.
_MOST_AUDIENCES = 400
_MOST_TERMS = 400
# The vector index cannot filter on metadata. Up to this many matching records are compared one by one.
_MOST_COMPARED = 2000


@dataclass(frozen=True, slots=True)
class Near:
    """A search of the vector index, among the records that began in a period."""

    name: str
    kinds: Sequence[str]
    limit: int
    by_topic: bool = False
    since: Instant = BEGINNING
    until: Instant = FOREVER


@dataclass(frozen=True, slots=True)
class Matching:
    """A search of the full-text index for any of the terms."""

    name: str
    kinds: Sequence[str]
    limit: int
    terms: Sequence[str]


_SEEDS = """
    CALL () {
        UNWIND @near AS wanted
        LET vector = CASE WHEN wanted.by_topic THEN @topic ELSE $vector END,
            kinds = wanted.kinds, since = wanted.since, until = wanted.until
        CALL (wanted, vector, kinds, since, until) {
            MATCH (n:Searchable) SEARCH n IN (VECTOR INDEX searchable_vector FOR vector
                WHERE n.audience IN @audiences AND n.kind IN kinds
                  AND n.valid_from >= since AND n.valid_from <= until AND n.valid_to > $as_of
                  AND n.known_from <= $known_at AND n.known_to > $known_at
                LIMIT $reach)
            FILTER LABELLED(n)
            RETURN collect(n)[..wanted.limit] AS found
        }
        RETURN wanted.name AS name, found
      UNION ALL
        UNWIND @matching AS wanted
        CALL (wanted) {
            CALL db.index.fulltext.queryNodes('searchable_text', wanted.text, {limit: wanted.reach}) YIELD node, score
            FILTER CURRENT(node)
            WITH node ORDER BY CASE WHEN wanted.compare THEN coalesce(vector.similarity.cosine(node.vector, $vector), 0)
                                    ELSE score END DESC
            RETURN collect(node)[..wanted.limit] AS found
        }
        RETURN wanted.name AS name, found
    }
    UNWIND found AS n
    WITH n, collect(DISTINCT name) AS found_by
    RETURN collect([CANDIDATE(n), found_by])
"""
# The index's filter has no OR.
_UNSCOPED_SEEDS = _SEEDS.replace("n.audience IN @audiences AND ", "")


async def seeds(
    graph: Reader, view: View, probe: Probe, near: Sequence[Near], matching: Sequence[Matching]
) -> list[Candidate]:
    # Records that were replaced, or are not valid yet, take places in Lucene's answer until Cypher drops them.
    slack = 3 if view.known_at == LATEST else 20
    texts = [
        {"name": one.name, "text": f"{scope} +body:({terms})", "limit": one.limit, "reach": one.limit * slack}
        for one in matching
        for scope in _scopes(view, probe, one.kinds)
        for terms in _parts(one.terms, _MOST_TERMS)
    ]
    if probe.labels:
        texts += [
            {"name": one.name, "text": scope, "limit": one.limit, "reach": _MOST_COMPARED, "compare": True}
            for one in near
            if one.since == BEGINNING
            for scope in _scopes(view, probe, one.kinds)
        ]
    vectors = [
        {
            "name": one.name,
            "kinds": one.kinds,
            "by_topic": one.by_topic,
            "since": one.since,
            "until": min(one.until, view.as_of),
            "limit": one.limit,
        }
        for one in near
        if one.since <= view.as_of
    ]
    reach = max((one.limit for one in near), default=1) * (10 if probe.labels else 1)
    statement = _UNSCOPED_SEEDS if view.audiences is None else _SEEDS
    [rows] = await graph.column(statement, view, near=vectors, matching=texts, reach=reach, **probe.parameters)
    found = []
    for row, found_by in rows:
        found.append(Candidate(row))
        found[-1].found_by = found_by
    return found


def _scopes(view: View, probe: Probe, kinds: Sequence[str]) -> list[str]:
    """Lucene filters that together cover the view. Every word in them is one that we made."""
    groups = [" ".join(kinds), *map(" ".join, probe.labels), *([LIVE] if view.known_at == LATEST else [])]
    shared = " ".join(f"+tags:({group})^0" for group in groups)
    if view.audiences is None:
        return [shared]
    return [f"{shared} +tags:({part})^0" for part in _parts(view.audiences, _MOST_AUDIENCES)]


def _parts(words: Sequence[str], size: int) -> list[str]:
    return [" ".join(words[start : start + size]) for start in range(0, len(words), size)]
