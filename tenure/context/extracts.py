"""Keeps extracted facts and decisions from repeating or crowding out the passages that they were read from."""

from collections.abc import Sequence

from tenure.context.scores import Scored
from tenure.ontology.names import normalise
from tenure.ontology.records import DecisionVersion, Fact, Passage

_MOST = 3


def subordinate(ranked: Sequence[Scored]) -> list[Scored]:
    """A passage says it better and in context, so an extract stays only without its passage, and behind the rest."""
    extracts = {
        one: record
        for one in ranked
        if isinstance(record := one.candidate.stated, Fact | DecisionVersion) and record.extracted
    }
    if not extracts:
        return list(ranked)
    others = [one for one in ranked if one not in extracts]
    sources = {record.source_id for record in extracts.values()}
    beside = (one.candidate for one in others if one.candidate.source_id in sources)
    passages = [one.record for one in beside if isinstance(one.record, Passage)]
    alone = [one for one, record in extracts.items() if not any(_says(passage, record) for passage in passages)]
    return [*others, *alone[:_MOST]]


def _says(passage: Passage, record: Fact | DecisionVersion) -> bool:
    """An edit gives every passage of a source a new id, so the words are compared too."""
    if passage.source_id != record.source_id:
        return False
    said = record.names[-1:] if isinstance(record, Fact) else [normalise(record.title)]
    return passage.id == record.passage_id or all(words in normalise(passage.text) for words in said)
