"""Cautious patterns for the facts and decisions in English prose. docs/extraction.md has the rules."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from tenure.ingest.document import Span, Statement
from tenure.ingest.patterns import choices, relations
from tenure.ingest.patterns.frames import Grammar, grammar_of
from tenure.ingest.patterns.sentences import STAND_IN, Sentence, Setting, Thing, plain, simplify
from tenure.ingest.splitting import sentences
from tenure.models.pool import Models
from tenure.ontology.rules import Ontology

__all__ = ["Found", "Setting", "find"]

_LONGEST = 500
# Table rows, quotations, headings and what looks like code.
_NOT_PROSE = re.compile(r"\A[|>#]|[{}]|==|->|=>|::")
_INTRODUCES = re.compile(rf"{STAND_IN} is an? ")


@dataclass(slots=True)
class Found:
    """Each span is a sentence of the passage."""

    statements: list[Statement] = field(default_factory=list)
    decisions: list[Span] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Cued:
    passage: int
    sentence: Sentence
    relates: bool
    decides: bool


async def find(models: Models, ontology: Ontology, passages: Sequence[tuple[Setting, bool]]) -> list[Found]:
    """Each passage comes with whether to look for decisions in it. Only sentences with a cue are parsed."""
    grammar = grammar_of(ontology)
    cued = await asyncio.to_thread(
        lambda: [one for index, passage in enumerate(passages) for one in _cued(index, *passage, grammar)]
    )
    found = [Found() for _ in passages]
    for one, words in zip(cued, await models.parse([one.sentence.text for one in cued]), strict=True):
        if one.relates:
            found[one.passage].statements += dict.fromkeys(relations.relations(one.sentence, words, grammar))
        if one.decides and choices.is_decision(one.sentence, words):
            found[one.passage].decisions.append(one.sentence.span)
    return found


def _cued(index: int, setting: Setting, decisions: bool, grammar: Grammar) -> Iterator[_Cued]:
    before = ""
    for start, end in sentences(setting.text):
        written, previous = setting.text[start:end], before
        # A run of sentences that open with a pronoun is all about one thing.
        before = before if relations.PRONOUN.match(written) else written
        if len(written) > _LONGEST or _NOT_PROSE.search(written):
            continue
        text = plain(written, setting)
        # An aside is not parsed, but "(not yet)" still counts.
        relates = relations.has_cue(text, grammar) and not relations.is_qualified(written)
        decides = decisions and choices.has_cue(text)
        if not (relates or decides):
            continue
        sentence = Sentence((start, end), *simplify(text, setting, grammar.kinds), setting.speaker)
        if relates and relations.PRONOUN.match(text):
            sentence = replace(sentence, topic=_introduced(previous, setting, grammar))
        relates = relates and relations.may_relate(sentence)
        if relates or decides:
            yield _Cued(index, sentence, relates, decides)


def _introduced(written: str, setting: Setting, grammar: Grammar) -> Thing | None:
    """X, if the sentence begins "X is a"."""
    text, things = simplify(plain(written[:_LONGEST], setting), setting, grammar.kinds)
    return things.get(0) if _INTRODUCES.match(text) else None
