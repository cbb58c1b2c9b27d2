"""The ways to say each relation of an ontology, worked out from its phrase."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from tenure.ontology.rules import Ontology
from tenure.ontology.terms import terms

# The parts that a name can play beside a word. Any other part is a preposition.
DOER, DONE, BEARER = "doer", "done", "bearer"

_PAST_FORMS = """
led:lead built:build sold:sell ran:run held:hold made:make paid:pay written:write bought:buy kept:keep sent:send
came:come taught:teach
"""
_IRREGULAR = dict(pair.split(":") for pair in _PAST_FORMS.split())
_PHRASE = re.compile(
    r"(?:(?P<be>is|was) (?P<article>(?:an?|the) (?P<modifier>[a-z]+ )??)?)?(?P<word>[a-z]+)"
    r"(?: (?P<link>at|by|for|from|in|into|of|on|to|under|with))?"
)
# It says too little to be worth a guess.
_VAGUE = ("related_to",)
# Other ways to say the core relations. One behind "<" is said from the object's side.
_ALSO = {
    "owned_by": "<is the owner of",
    "led_by": "is headed by, <is the head of, <is the lead of, <is the leader of, <is the CEO of",
    "reports_to": "<is the manager of",
    "depends_on": "relies on, is dependent on, <is a dependency of",
    "member_of": "belongs to",
    "works_at": "works for, is employed by, is employed at, is an employee of",
    "administers": "is the administrator of, is an admin of",
    "uses": "runs on, is powered by, is built on, is built with, is written in, is backed by, is hosted on",
    "customer_of": "is a client of",
    "part_of": "is a component of, is a subsidiary of, is a division of, is a branch of",
    "located_in": "is situated in, is based in, is headquartered in, lives in, lies in, resides in",
    "maintained_by": "<is the maintainer of",
}
_PLACES = """
village town city district county municipality community settlement locality suburb neighborhood neighbourhood commune
township parish region province island lake river mountain park building street station airport stadium museum church
hotel hospital factory warehouse office campus hamlet townland borough valley bay beach waterfall glacier peak forest
harbour harbor bridge dam castle palace monument temple farm
"""
_BUSINESSES = "company firm startup bank school college university charity agency"
# "X is a village in Y" says where X is, and what.
SITES = dict.fromkeys(_PLACES.split(), "Place") | dict.fromkeys(_BUSINESSES.split(), "Organization")
_JOBS = "engineer developer designer manager director analyst scientist researcher professor consultant architect"


@dataclass(frozen=True, slots=True)
class Frame:
    """`subject` and `object` are the parts that the fact's two ends play. `past` is for what stays true."""

    predicate: str
    subject: str
    object: str
    past: bool = False
    modifier: str | None = None


@dataclass(frozen=True, slots=True)
class Grammar:
    """`frames` are by the stem of their word. `kinds` maps a noun to the type that it names."""

    ontology: Ontology
    frames: dict[str, list[Frame]]
    kinds: dict[str, str]


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """Also of "own", which search leaves out."""
    return next(iter(terms(_IRREGULAR.get(word, word))), word)


@lru_cache(maxsize=4)
def grammar_of(ontology: Ontology) -> Grammar:
    also = {predicate: phrases.split(", ") for predicate, phrases in _ALSO.items()}
    also["located_in"] += (f"is a {site} in" for site in SITES)
    also["located_in"] += (f"is a {part} of" for part in ("township", "municipality", "district", "suburb", "commune"))
    also["works_at"] += (f"is a {job} at" for job in _JOBS.split())
    frames: dict[str, list[Frame]] = defaultdict(list)
    for predicate, relation in ontology.relations.items():
        for phrase in (relation.phrase or predicate.replace("_", " "), *also.get(predicate, ())):
            if predicate not in _VAGUE and (found := _frame(predicate, phrase)):
                frames[found[0]].append(found[1])
    # After a name, these mostly speak of something else: "a Python release", "the Acme deal".
    things = set(ontology.concrete("Thing")) - {"Person", "Place", "Topic", "Event", "Application", "Client", "Lead"}
    kinds = {type.lower(): type for type in things - {"Release", "Opening", "Contact", "Environment"}}
    return Grammar(ontology, dict(frames), kinds | {"app": "Service"})


def _frame(predicate: str, phrase: str) -> tuple[str, Frame] | None:
    match = _PHRASE.fullmatch(phrase.lower().removeprefix("<"))
    if match is None:
        return None
    word, link = match["word"], match["link"]
    participle = word.endswith("ed") or word in _IRREGULAR
    if participle and not match["article"] and (match["be"] or link == "by"):
        subject, object = DONE, DOER if link == "by" else link
    else:
        subject, object = BEARER if match["be"] or link == "of" else DOER, link or DONE
    if object is None:
        return None
    if phrase.startswith("<"):
        subject, object = object, subject
    past = match["be"] == "was" or (participle and subject == DOER)
    return stem(word), Frame(predicate, subject, object, past, (match["modifier"] or "").strip() or None)
