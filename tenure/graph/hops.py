"""Bounded steps through the graph: by names, around entities, and along a thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tenure.graph.candidates import Candidate, Probe
from tenure.graph.store import Reader
from tenure.graph.view import View

# A name that more records mention than this says little about any of them, and is not followed.
HUB = 30
_MOST_TITLED = 8
# Of an entity's facts, decisions and calls, this many of each are looked at.
_MOST_AROUND = 300


class Usage(NamedTuple):
    """How a name is used in the view. `entities` are those so named that have facts, decisions or calls."""

    mentions: int
    titled: int
    speaks: bool
    entities: list[str]


# For each `norm`. Its result is a `Usage`.
USAGE = """
    MATCH (name:Name {norm: norm}) WHERE READABLE(name) AND name.known_from <= $known_at
    WITH norm, collect(name) AS spellings,
         sum(COUNT { (name)<-[:MENTIONS]-() } - coalesce(name.retired, 0)) AS mentions,
         sum(COUNT { (name)<-[:TITLED]-() } - coalesce(name.retired_titles, 0)) AS titled,
         sum(COUNT { (name)<-[:SAID_BY]-() }) > 0 AS speaks,
         collect(DISTINCT CASE WHEN name.stated THEN name.entity_id END) AS entities
"""


# Takes the parameters of a `Lead`.
THROUGH_NAMES = (
    "UNWIND keys($weights) AS norm"
    + USAGE
    + """
    WITH collect({norm: norm, spellings: spellings, mentions: mentions, titled: titled, speaks: speaks,
                  entities: entities, weights: $weights[norm]}) AS used
    RETURN [[one IN used | [one.norm, one.mentions, one.titled, one.speaks, one.entities]], COLLECT {
        UNWIND used AS one
        CALL (one) {
            UNWIND one.spellings AS name
            MATCH (name)<-[:TITLED]-(n) WHERE CURRENT(n)
            RETURN n, one.weights[0] / sqrt(one.titled + 0.01) AS weight LIMIT $most_titled
          UNION ALL
            FILTER one.weights[1] > 0 AND one.mentions <= $hub
            UNWIND one.spellings AS name
            MATCH (name)<-[:MENTIONS]-(n)
            RETURN n, one.weights[1] / sqrt(one.mentions + 0.01) AS weight
        }
        WITH n, max(weight) AS weight ORDER BY weight DESC LIMIT $shortlist
        FILTER NOT n.id IN @have AND CURRENT(n) AND LABELLED(n)
        LET body = n.body
        WITH n ORDER BY weight * (1 + size([term IN @terms WHERE body CONTAINS term])) DESC, n.id LIMIT $limit
        RETURN CANDIDATE(n)
    }]
    """
)


@dataclass(frozen=True, slots=True)
class Lead:
    """Asks for the best records that a name leads to, preferring rare names and records that have some of `terms`.

    Each name has a weight for the documents that it is the title of, and one for the records that mention it.
    """

    weights: Mapping[str, tuple[float, float]]
    terms: Sequence[str]
    limit: int

    def parameters(self, probe: Probe) -> dict[str, object]:
        return {
            # The codec calls back into Python for each tuple.
            "weights": {norm: list(pair) for norm, pair in self.weights.items()},
            "terms": [f" {term} " for term in self.terms],
            "limit": self.limit,
            "shortlist": 4 * self.limit + len(probe.have),
            "hub": HUB,
            "most_titled": _MOST_TITLED,
        }


async def through_names(
    graph: Reader, view: View, probe: Probe, lead: Lead
) -> tuple[dict[str, Usage], list[Candidate]]:
    statement = f"REPEATABLE {THROUGH_NAMES}"
    [(used, rows)] = await graph.column(statement, view, **lead.parameters(probe), **probe.parameters)
    return {norm: Usage(*rest) for norm, *rest in used}, [Candidate(row) for row in rows]


async def around_entities(
    graph: Reader, view: View, probe: Probe, entity_ids: Sequence[str], limit: int
) -> list[tuple[str, Candidate]]:
    """For each entity, the `limit` facts, decisions and calls of each kind that are closest to the task."""
    [rows] = await graph.column(
        """REPEATABLE
        MATCH (e:Entity) WHERE e.id IN $ids
        CALL (e) {
            MATCH (e)<-[:SUBJECT]-(n) WHERE CURRENT(n)
            RETURN n, 'subject' AS role ORDER BY n.valid_from DESC LIMIT $most
            UNION ALL
            MATCH (e)<-[:OBJECT]-(n) WHERE CURRENT(n) RETURN n, 'object' AS role ORDER BY n.valid_from DESC LIMIT $most
            UNION ALL
            MATCH (e)<-[:ABOUT]-(n) WHERE CURRENT(n) RETURN n, 'decision' AS role ORDER BY n.valid_from DESC LIMIT $most
            UNION ALL
            MATCH (e)<-[:INVOLVES]-(n) WHERE CURRENT(n) RETURN n, 'call' AS role ORDER BY n.valid_from DESC LIMIT $most
        }
        FILTER LABELLED(n)
        WITH e, role, n ORDER BY n.valid_from DESC
        WITH e, role, n.predicate AS predicate, collect(n) AS line
        UNWIND line AS n
        // Only the reader can tell which facts have ended, and the latest of each predicate is the likeliest to hold.
        WITH e, role, n, role = 'subject' AND n = line[0] AS latest
        ORDER BY latest DESC, round(coalesce(vector.similarity.cosine(n.vector, $vector), 0), 1) DESC, n.valid_from DESC
        WITH e, role, collect(n)[..$limit] AS best
        UNWIND best AS n
        RETURN collect([e.id, CANDIDATE(n)])
        """,
        view,
        ids=entity_ids,
        limit=limit,
        most=_MOST_AROUND,
        **probe.parameters,
    )
    return [(entity_id, Candidate(row)) for entity_id, row in rows]


async def at_places(graph: Reader, view: View, probe: Probe, places: Sequence[tuple[str, int]]) -> list[Candidate]:
    """The passages at these threads and positions."""
    [rows] = await graph.column(
        """REPEATABLE
        UNWIND @places AS place
        MATCH (n:Passage {thread: place[0], position: place[1]}) WHERE CURRENT(n) AND LABELLED(n)
        RETURN collect(CANDIDATE(n))
        """,
        view,
        places=places,
        **probe.parameters,
    )
    return [Candidate(row) for row in rows]
