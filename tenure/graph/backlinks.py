"""Links a stated name to the records that were stored before it.

A new stated name is `unlinked` until that is done. The mark is committed with the name, so a crash loses nothing.
"""

from collections.abc import Sequence

from tenure.graph.searchables import LIVE
from tenure.graph.store import Reader
from tenure.ontology.records import EntityName
from tenure.ontology.terms import terms
from tenure.ontology.times import FOREVER, Instant

_MOST_TERMS = 20


async def waiting(graph: Reader, limit: int) -> list[EntityName]:
    found = await graph.column("MATCH (n:Name) WHERE n.unlinked = true RETURN properties(n) LIMIT $limit", limit=limit)
    return [EntityName.model_validate(fields) for fields in found]


async def learned_since(graph: Reader, audience: str, since: Instant) -> list[EntityName]:
    found = await graph.column(
        "MATCH (n:Name) WHERE n.audience = $audience AND n.learned >= $since RETURN properties(n)",
        audience=audience,
        since=since,
    )
    return [EntityName.model_validate(fields) for fields in found]


async def with_words_of(graph: Reader, names: Sequence[EntityName], limit: int) -> dict[str, list[tuple[str, str]]]:
    """By name id, the ids and texts of the current passages and decision records of its audience with its words."""
    searches = [(name.id, search) for name in names if (search := _search(name))]
    found = await graph.column(
        """
        UNWIND @searches AS search
        CALL db.index.fulltext.queryNodes('searchable_text', search[1], {limit: $limit}) YIELD node AS n
        FILTER n.source_id IS NOT NULL AND NOT coalesce(n.extracted, false)
        LET parts = CASE WHEN n:Passage THEN [n.title] + n.headings + [n.speaker, n.text]
                         ELSE [n.label, n.title, n.rationale] + n.alternatives END
        LET text = reduce(text = '', part IN parts | text + ' ' + coalesce(part, ''))
        WITH search[0] AS name, collect([n.id, text]) AS rows
        RETURN [name, rows]
        """,
        searches=searches,
        limit=limit,
    )
    return dict(found)


def _search(name: EntityName) -> str | None:
    if not (words := terms(name.norm)[:_MOST_TERMS]):
        return None
    scope = f"+tags:{name.audience}^0 +tags:(passage decision)^0 +tags:{LIVE}^0"
    return f'{scope} +body:({" ".join(f"+{word}" for word in words)}) body:"{" ".join(words)}"^10'


async def link(graph: Reader, names: Sequence[EntityName], pairs: Sequence[tuple[str, str]]) -> None:
    """Each pair is the id of a record and that of one of the names, which then wait no longer.

    Like every writer it locks entities, then names, then records, each in order of id. An edge that adds to a record's
    `names` or `about` is dated, so that an export of an earlier instant can take that back.
    """
    used = {name_id for _, name_id in pairs}
    await graph.column(
        """
        CALL () { UNWIND @entities AS id MATCH (e:Entity {id: id}) SET e.id = e.id }
        CALL () { UNWIND @names AS id MATCH (name:Name {id: id}) SET name.text = name.text REMOVE name.unlinked }
        UNWIND @pairs AS pair
        MATCH (n:Searchable {id: pair[0]}) MATCH (name:Name {id: pair[1]})
        CALL (n, name) {
            SET n.author = n.author
            WITH n, name WHERE n.known_to = $forever AND n.audience = name.audience
            LET new = NOT name.norm IN n.names
            SET n.names = CASE WHEN new THEN n.names + name.norm ELSE n.names END
            CALL (n, name, new) {
                FILTER NOT EXISTS { (n)-[:MENTIONS]->({norm: name.norm, entity_id: name.entity_id}) }
                CREATE (n)-[:MENTIONS {known_from: CASE WHEN new THEN name.known_from END}]->(name)
            }
            // An untrusted writer does not get to say what a trusted decision is about.
            FILTER n:DecisionVersion AND (name.trust = 'trusted' OR n.trust <> 'trusted')
            MATCH (e:Entity {id: name.entity_id}) WHERE NOT EXISTS { (n)-[:ABOUT]->(e) }
            CREATE (n)-[:ABOUT {known_from: name.known_from}]->(e)
            SET n.about = [id IN n.about WHERE id <> e.id] + e.id
        }
        """,
        entities=sorted({name.entity_id for name in names if name.id in used}),
        names=sorted(name.id for name in names),
        pairs=sorted(pairs),
        forever=FOREVER,
    )
