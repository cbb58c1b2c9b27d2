"""The relations that a parsed sentence asserts between named things."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from tenure.ingest.document import Named, Statement
from tenure.ingest.patterns.clauses import DOUBT, is_asserted, players, tense
from tenure.ingest.patterns.frames import BEARER, SITES, Frame, Grammar, stem
from tenure.ingest.patterns.sentences import Sentence, Thing
from tenure.models.parser import Word
from tenure.ontology.rules import Ontology

_NOT_NOW = re.compile(
    r"\b(?:used to|former\w*|ex-\w+|previous\w*|original(?:ly)?|historically|defunct|until|till|soon|future|tomorrow"
    r"|next (?:week|month|quarter|year)|starting|optionally|sometimes)\b|\b(?-i:SHALL)\b|\?|[\"“].*[\"”]|~~",
    re.IGNORECASE,
)
_AREA = re.compile(r".+ (?:District|County|Province|Region|Oblast|Township|Municipality|Voivodeship|Valley|Islands?)")
_PERSON = re.compile(r"[^\W\d][^\W\dA-Z]+(?: \w+)? [^\W\d][^\W\dA-Z]+")
PRONOUN = re.compile(r"(?:It|He|She)\b")


def has_cue(text: str, grammar: Grammar) -> bool:
    cued = any(stem(word) in grammar.frames for word in re.findall(r"\b(?:[a-z]+|CEO)\b", text))
    return cued and not DOUBT.search(text) and not _NOT_NOW.search(text)


def is_qualified(written: str) -> bool:
    return any(DOUBT.search(aside) or _NOT_NOW.search(aside) for aside in re.findall(r"(?<!\])\([^()]*\)", written))


def may_relate(sentence: Sentence) -> bool:
    """Whether it names two things."""
    speaks = sentence.speaker and re.search(r"\bI\b", sentence.text)
    return len(sentence.things) + bool(speaks or sentence.topic) >= 2


def relations(sentence: Sentence, words: Sequence[Word], grammar: Grammar) -> Iterator[Statement]:
    ontology = grammar.ontology
    for word in words:
        for frame in grammar.frames.get(stem(word.text), ()):
            if not _holds(word, frame):
                continue
            rule = ontology.relations[frame.predicate]
            objects, where = players(word, frame.object), None
            # "In Porto, Portugal" is an address and not a list. And two owners would conflict with each other.
            if rule.range == ["Place"]:
                objects, where = objects[:1], "Place" if _kind_of(word) else None
            elif rule.cardinality == "one" and len(objects) > 1:
                continue
            for one, other in product(players(word, frame.subject), objects):
                subject = _typed(ontology, _thing(sentence, one, _kind_of(word)), rule.domain)
                object = _typed(ontology, _thing(sentence, other, where), rule.range)
                if subject and object and subject.name.lower() != object.name.lower():
                    yield Statement(*sentence.span, subject, frame.predicate, object, extracted=True)


def _holds(word: Word, frame: Frame) -> bool:
    if frame.modifier and all(child.text != frame.modifier for child in word.children):
        return False
    if BEARER in (frame.subject, frame.object) and word.tag.startswith("VB"):
        return False
    return is_asserted(word) and tense(word) in (("present", "past") if frame.past else ("present",))


def _kind_of(word: Word) -> str | None:
    """What the subject is said to be, in "is a village in" and "is a company based in"."""
    return SITES.get(word.head.text if word.role == "acl" and word.head else word.text)


def _thing(sentence: Sentence, word: Word, kind: str | None = None) -> Thing | None:
    if word.text == "i":
        return Thing(sentence.speaker, ("Person",)) if sentence.speaker else None
    thing = sentence.things.get(word.start) or (sentence.topic if word.start == 0 else None)
    if thing is None and word.text in SITES:
        named = [one for link in word.under("prep") if link.text == "of" for one in link.under("pobj")]
        # "The town of X" is X, and "a district of X" is not.
        if named and any(one.text == "the" for one in word.under("det")) and not word.under("amod", "compound"):
            thing, kind = sentence.things.get(named[0].start), SITES[word.text]
    elif thing is None and word.tag == "NN":
        # "Its sister company Acme"
        thing = next((sentence.things.get(one.start) for one in word.under("appos") if not one.children), None)
    if thing is None or (word.start in sentence.things and _is_narrowed(sentence, word)):
        return None
    return Thing(thing.name, (kind,)) if kind and not thing.types else thing


def _is_narrowed(sentence: Sentence, name: Word) -> bool:
    """Neither "each Pod", nor "Ana's Postgres", "Python 2" or "Acme of Texas" is quite the thing that is named."""
    joined = any(one.start in sentence.things for one in name.under("compound"))
    return joined or bool(name.under("det", "poss", "nummod")) or any(one.text == "of" for one in name.under("prep"))


def _typed(ontology: Ontology, thing: Thing | None, allowed: Sequence[str]) -> Named | None:
    """A type that is certain must fit. spaCy often takes software for people and places, so it does not rule out."""
    if thing is None:
        return None
    choices = list(thing.types)
    if not choices:
        if _AREA.fullmatch(thing.name):
            choices.append("Place")
        software = "Technology" in allowed
        if thing.guess and not (software and thing.guess == "Organization" and "Party" not in allowed):
            choices += [] if thing.guess == "Person" and _is_odd_person(thing, allowed) else [thing.guess]
        choices += ["Technology"] if software else ["Topic"] if "Thing" in allowed else []
    fitting = (type for type in choices if type in ontology.types and ontology.is_a(type, *allowed))
    return next((Named(type, thing.name) for type in fitting), None)


def _is_odd_person(thing: Thing, allowed: Sequence[str]) -> bool:
    return "Thing" in allowed and not _PERSON.fullmatch(thing.name)
