"""The indexes and hops that a context is built from. Each returns records with their similarity to a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tenure.graph.searchables import LIVE, parse
from tenure.graph.store import Reader
from tenure.graph.view import View
from tenure.ontology.records import Searchable
from tenure.ontology.times import LATEST
from tenure.ontology.vocabulary import ItemKind

# Lucene refuses a query of more than 1,024 clauses.
_MOST_AUDIENCES = 500
_MOST_TERMS = 500


@dataclass(frozen=True, slots=True)
class Found:
    record: Searchable
    similarity: float


def _found(rows: list[Any]) -> list[Found]:
    # Neo4j maps the cosine onto 0 to 1.
    return [Found(parse(fields), 2 * (similarity or 0.5) - 1) for fields, similarity in rows]


async def nearest(graph: Reader, view: View, vector: list[float], kinds: Sequence[ItemKind], limit: int) -> list[str]:
    if view.audiences is None:
        statement = """
            MATCH (n:Searchable) SEARCH n IN (VECTOR INDEX searchable_vector FOR $vector
                WHERE n.kind IN $kinds AND n.valid_from <= $as_of AND n.valid_to > $as_of
                  AND n.known_from <= $known_at AND n.known_to > $known_at LIMIT $limit)
            RETURN collect(n.id)
        """
    else:
        statement = """
            MATCH (n:Searchable) SEARCH n IN (VECTOR INDEX searchable_vector FOR $vector
                WHERE n.audience IN $audiences AND n.kind IN $kinds AND n.valid_from <= $as_of AND n.valid_to > $as_of
                  AND n.known_from <= $known_at AND n.known_to > $known_at LIMIT $limit)
            RETURN collect(n.id)
        """
    [ids] = await graph.column(statement, view, vector=vector, kinds=kinds, limit=limit)
    return list(ids)


async def matching(
    graph: Reader, view: View, terms: Sequence[str], kinds: Sequence[ItemKind], limit: int
) -> dict[str, float]:
    """BM25 scores by id."""
    filters = [f"+tags:({' '.join(kinds)})^0", *([f"+tags:{LIVE}^0"] if view.known_at == LATEST else [])]
    scopes = (
        [""] if view.audiences is None else [f"+tags:({part})^0" for part in _parts(view.audiences, _MOST_AUDIENCES)]
    )
    queries = [
        " ".join([scope, *filters, f"+body:({part})"]) for scope in scopes for part in _parts(terms, _MOST_TERMS)
    ]
    [found] = await graph.column(
        """
        UNWIND $queries AS text
        CALL (text) {
            CALL db.index.fulltext.queryNodes('searchable_text', text, {limit: 10 * $limit}) YIELD node, score
            WHERE CURRENT(node)
            RETURN node.id AS id, score LIMIT $limit
        }
        WITH id, sum(score) AS score
        RETURN collect([id, score])
        """,
        view,
        queries=queries,
        limit=limit,
    )
    return dict(found)


def _parts(words: Sequence[str], size: int) -> list[str]:
    return [" ".join(words[start : start + size]) for start in range(0, len(words), size)]


async def load(graph: Reader, view: View, vector: list[float], ids: Sequence[str]) -> list[Found]:
    [rows] = await graph.column(
        """
        MATCH (n:Searchable) WHERE n.id IN $ids AND CURRENT(n)
        RETURN collect([FIELDS(n), vector.similarity.cosine(n.vector, $vector)])
        """,
        view,
        ids=ids,
        vector=vector,
    )
    return _found(rows)


async def mentioning(graph: Reader, view: View, norms: Sequence[str], most: int) -> dict[str, list[str]]:
    """The records that mention each name, unless there are more than `most`."""
    [found] = await graph.column(
        """
        UNWIND $norms AS norm
        LET ids = COLLECT {
            MATCH (name:Name {norm: norm})<-[:MENTIONS]-(n) WHERE READABLE(name) AND CURRENT(n)
            RETURN n.id LIMIT $most + 1
        }
        FILTER 0 < size(ids) <= $most
        RETURN collect([norm, ids])
        """,
        view,
        norms=norms,
        most=most,
    )
    return dict(found)
