"""Seeds from the vector index and the full-text index."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tenure.graph.candidates import Candidate, Labels, Probe
from tenure.graph.hops import THROUGH_NAMES, USAGE, Lead, Usage
from tenure.graph.searchables import ECHO, LIVE
from tenure.graph.store import Reader
from tenure.graph.view import View
from tenure.ontology.times import BEGINNING, FOREVER, LATEST, Instant
from tenure.ontology.vocabulary import ItemKind

# Lucene refuses a query of more than 1,024 clauses, and those of the metadata filter count too.
_MOST_AUDIENCES = 400
_MOST_TERMS = 400
# The vector index cannot filter on metadata. Up to this many matching records are compared one by one.
_MOST_COMPARED = 2000
_PAUSE = 20
_NO_OTHERS = f"-tags:({' '.join(kind for kind in (*ItemKind, ECHO) if kind != ItemKind.PASSAGE)})"


@dataclass(frozen=True, slots=True)
class Near:
    """A search of the vector index, among the records that began in a period and have at least a cosine."""

    name: str
    kinds: Sequence[str]
    limit: int
    by_topic: bool = False
    since: Instant = BEGINNING
    until: Instant = FOREVER
    floor: float = -math.inf


@dataclass(frozen=True, slots=True)
class Matching:
    """A search of the full-text index for any of the terms."""

    kinds: Sequence[str]
    limit: int
    terms: Sequence[str]


@dataclass(slots=True)
class _Breadth:
    """Lucene is twice as fast without a filter that most records pass, and the best matches are then the same.

    So passages are first searched without one. If too few of the best are in the view, that is left off for a while.
    """

    pause: int = 0

    def is_due(self) -> bool:
        self.pause -= 1
        return self.pause < 0


@lru_cache(maxsize=4096)
def _breadth(audiences: int) -> _Breadth:
    return _Breadth()


_MATCHES = """COLLECT {
    FILTER %s
    CALL db.index.fulltext.queryNodes('searchable_text', %s, {limit: wanted.reach}) YIELD node, score
    FILTER CURRENT(node)
    RETURN node ORDER BY score DESC
}[..wanted.limit]"""
_BY_WORDS = f"""REPEATABLE
    LET searches = COLLECT {{
        UNWIND @texts AS wanted
        LET broad = {_MATCHES % ("wanted.broad IS NOT NULL", "wanted.broad")}
        LET filtered = {_MATCHES % ("size(broad) < wanted.limit", "wanted.text")}
        RETURN [broad + filtered, wanted.broad IS NOT NULL AND size(broad) < wanted.limit]
    }}
    RETURN [
        COLLECT {{ UNWIND searches AS one UNWIND one[0] AS n WITH DISTINCT n RETURN [null, null, RANKED_ON(n)] }},
        any(one IN searches WHERE one[1]),
        COLLECT {{ UNWIND @norms AS norm {USAGE} RETURN [norm, mentions, titled, speaks, entities] }}
    ]
"""


async def by_words(
    graph: Reader, view: View, labels: Labels, matching: Sequence[Matching], phrases: Sequence[str] = ()
) -> tuple[list[Candidate], dict[str, Usage]]:
    """The records that match, and those of the `phrases` that are names.

    It needs no vector, so it can run while the task is embedded. `by_meaning_and_names` measures what it finds.
    """
    # Records that were replaced, or are not valid yet, take places in Lucene's answer until Cypher drops them.
    slack = 3 if view.known_at == LATEST else 20
    breadth = _breadth(hash(view.audiences))
    broad = not labels and len(view.audiences or ()) <= _MOST_AUDIENCES and view.known_at == LATEST and breadth.is_due()
    texts = [
        {
            "text": f"{scope} +body:({terms})",
            "broad": f"{_NO_OTHERS} +body:({terms})" if broad and list(one.kinds) == [ItemKind.PASSAGE] else None,
            "limit": one.limit,
            "reach": one.limit * slack,
        }
        for one in matching
        for scope in _scopes(view, labels, one.kinds)
        for terms in _parts(one.terms, _MOST_TERMS)
    ]
    [(rows, fell_short, used)] = await graph.column(_BY_WORDS, view, texts=texts, norms=phrases)
    if fell_short:
        breadth.pause = _PAUSE
    return [Candidate(row, ["words"]) for row in rows], {norm: Usage(*rest) for norm, *rest in used}


_BY_MEANING = """
    CALL () {
        UNWIND @near AS wanted
        LET vector = CASE WHEN wanted.by_topic THEN @topic ELSE $vector END,
            kinds = wanted.kinds, since = wanted.since, until = wanted.until
        CALL (wanted, vector, kinds, since, until) {
            MATCH (n:Searchable) SEARCH n IN (VECTOR INDEX searchable_vector FOR vector
                WHERE n.audience IN @audiences AND n.kind IN kinds
                  AND n.valid_from >= since AND n.valid_from <= until AND n.valid_to > $as_of
                  AND n.known_from <= $known_at AND n.known_to > $known_at
                LIMIT $reach) SCORE AS score
            FILTER 2 * score - 1 >= wanted.floor AND LABELLED(n)
            RETURN collect(n)[..wanted.limit] AS found
        }
        RETURN wanted.name AS name, found
      UNION ALL
        UNWIND @compared AS wanted
        CALL (wanted) {
            CALL db.index.fulltext.queryNodes('searchable_text', wanted.text, {limit: $most}) YIELD node
            FILTER CURRENT(node)
            LET score = coalesce(vector.similarity.cosine(node.vector, $vector), 0)
            FILTER 2 * score - 1 >= wanted.floor
            WITH node ORDER BY score DESC
            RETURN collect(node)[..wanted.limit] AS found
        }
        RETURN wanted.name AS name, found
      UNION ALL
        UNWIND @held AS id
        MATCH (n:Searchable {id: id})
        RETURN null AS name, collect(n) AS found
    }
    UNWIND found AS n
    WITH n, collect(DISTINCT name) AS found_by, count(*) > count(name) AS held
    LET row = [SIMILARITIES(n), CASE WHEN held THEN n.id ELSE RANKED_ON(n) END, found_by]
"""
# The index's filter has no OR.
_UNSCOPED = _BY_MEANING.replace("n.audience IN @audiences AND ", "")


def _by_meaning(view: View) -> str:
    return _UNSCOPED if view.audiences is None else _BY_MEANING


async def by_meaning(graph: Reader, view: View, probe: Probe, near: Sequence[Near]) -> list[Candidate]:
    statement = f"REPEATABLE {_by_meaning(view)} RETURN collect(row)"
    [rows] = await graph.column(statement, view, **_parameters(view, probe, near, ()))
    return _found(rows, ())


async def by_meaning_and_names(
    graph: Reader, view: View, probe: Probe, near: Sequence[Near], held: Sequence[Candidate], lead: Lead
) -> tuple[list[Candidate], list[Candidate]]:
    """The nearest records and those `held`, each with its similarity; and the records that the names lead to."""
    [(rows, [(_, named)])] = await graph.column(
        f"REPEATABLE RETURN [COLLECT {{ {_by_meaning(view)} RETURN row }}, COLLECT {{ {THROUGH_NAMES} }}]",
        view,
        **_parameters(view, probe, near, held),
        **lead.parameters(probe),
    )
    return _found(rows, held), [Candidate(row) for row in named]


def _parameters(view: View, probe: Probe, near: Sequence[Near], held: Sequence[Candidate]) -> dict[str, object]:
    compared = [
        {"name": one.name, "text": scope, "limit": one.limit, "floor": one.floor}
        for one in near
        if probe.labels and one.since == BEGINNING
        for scope in _scopes(view, probe.labels, one.kinds)
    ]
    vectors = [
        {
            "name": one.name,
            "kinds": one.kinds,
            "by_topic": one.by_topic,
            "since": one.since,
            "until": min(one.until, view.as_of),
            "floor": one.floor,
            "limit": one.limit,
        }
        for one in near
        if one.since <= view.as_of
    ]
    return probe.parameters | {
        "near": vectors,
        "compared": compared,
        "most": _MOST_COMPARED,
        "reach": max((one.limit for one in near), default=1) * (10 if probe.labels else 1),
        "held": [one.id for one in held],
    }


def _found(rows: list[Any], held: Sequence[Candidate]) -> list[Candidate]:
    found, by_id = [], defaultdict[str, list[Candidate]](list)
    for one in held:
        by_id[one.id].append(one)
    for similarity, topic, fields, found_by in rows:
        if isinstance(fields, str):
            for one in by_id[fields]:
                one.found_by = [*found_by, *one.found_by]
                found.append(one.measured(similarity, topic))
        else:
            found.append(Candidate([similarity, topic, fields], found_by))
    return found


def _scopes(view: View, labels: Labels, kinds: Sequence[str]) -> list[str]:
    """Lucene filters that together cover the view. Every word in them is one that we made."""
    groups = [" ".join(kinds), *map(" ".join, labels), *([LIVE] if view.known_at == LATEST else [])]
    shared = " ".join(f"+tags:({group})^0" for group in groups)
    if view.audiences is None:
        return [shared]
    return [f"{shared} +tags:({part})^0" for part in _parts(view.audiences, _MOST_AUDIENCES)]


def _parts(words: Sequence[str], size: int) -> list[str]:
    return [" ".join(words[start : start + size]) for start in range(0, len(words), size)]
