"""Which names an entity that is being forgotten goes by, and where they could mean another."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tenure.graph import facts, names, redactions
from tenure.graph.store import Transaction
from tenure.graph.traces import Trace
from tenure.memory import Memory
from tenure.memory.erasure import Reckoning
from tenure.memory.masking import Mask, Words, words_of

# A shorter key or identifying value, such as "7", would be found all over unrelated text.
_SHORTEST_IDENTIFIER = 8


@dataclass(frozen=True, slots=True)
class Naming:
    """`ours` and `theirs` give the spaces in which a name is stated for the entity, and for a namesake.

    `guesses` are the extracted names that contain one of ours, each beside its normalised form.
    """

    members: frozenset[str]
    rivals: frozenset[str]
    ours: dict[Words, set[str]]
    theirs: dict[Words, set[str]]
    longer: frozenset[Words]
    guesses: list[tuple[Trace, str]]

    @property
    def anywhere(self) -> Mask:
        return Mask(self.ours, self.longer)

    def certain(self, spaces: Collection[str], entities: Collection[str] = ()) -> list[Words]:
        """The names that mean our entity in a record of these spaces that refers to these entities."""
        if not self.rivals.isdisjoint(entities):
            return [name for name in self.ours if name not in self.theirs]
        if not self.members.isdisjoint(entities):
            return list(self.ours)
        return [
            name
            for name, stated_in in self.ours.items()
            if name not in self.theirs or (stated_in.intersection(spaces) and self.theirs[name].isdisjoint(spaces))
        ]

    def mask(self, spaces: Collection[str], entities: Collection[str] = ()) -> Mask:
        return Mask(self.certain(spaces, entities), self.longer)


def search_words(spellings: Collection[Words]) -> list[str]:
    return list({max(name, key=len) for name in spellings})


async def naming(memory: Memory, tx: Transaction, reckoning: Reckoning, members: Sequence[str]) -> Naming:
    """From readable claims alone. Reports the namesakes."""
    claims = await names.of_entities(tx, reckoning.view, members)
    ours: dict[Words, set[str]] = defaultdict(set)
    for claim in claims:
        for spelling in (claim.text, claim.norm):
            ours[words_of(spelling)] |= {claim.space} if claim.stated else set()
    identifying = {predicate for claim in claims for predicate in memory.ontology.keys(claim.type)}
    stated = await facts.of_entities(tx, reckoning.view, members, incoming=False)
    values = [one.fact.value_key for one in stated if one.fact.predicate in identifying]
    for identifier in (*values, *(claim.key for claim in claims)):
        if identifier and len(identifier) >= _SHORTEST_IDENTIFIER:
            ours.setdefault(words_of(identifier), set())
    ours.pop((), None)

    theirs: dict[Words, set[str]] = defaultdict(set)
    rivals, longer, guesses = set(), set(), []
    anywhere, one_word = Mask(ours), Mask([name for name in ours if len(name) == 1])
    several_words = Mask([name for name in ours if len(name) > 1])
    for trace, name in await redactions.names_containing(tx, search_words(ours)):
        if name.entity_id in members or not (anywhere.finds(name.text) or anywhere.finds(name.norm)):
            continue
        spellings = {words_of(name.text), words_of(name.norm)}
        same = spellings.intersection(ours)
        # Nobody has stated that "Ana Costa" is someone, but she is not therefore the "Ana" who is being forgotten.
        other_person = name.type == "Person" and one_word.finds(name.text) and not several_words.finds(name.text)
        if not name.stated and (same or not other_person):
            guesses.append((trace, name.norm))
        elif reckoning.sees(name.audience):
            reckoning.leave("namesake", [trace])
            if same:
                rivals.add(trace.owner)
                for shared in ours.keys() & {*same, *(words_of(one.text) for one in claims if one.norm == name.norm)}:
                    theirs[shared].add(name.space)
            else:
                longer |= spellings
    return Naming(frozenset(members), frozenset(rivals), dict(ours), dict(theirs), frozenset(longer), guesses)
