"""When each fact held. Worked out from the facts that a caller may read, and never stored."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tenure.ontology.records import Fact
from tenure.ontology.rules import Ontology
from tenure.ontology.times import Instant


@dataclass(frozen=True, slots=True)
class Period:
    fact: Fact
    end: Instant

    def holds(self, as_of: Instant) -> bool:
        return self.fact.valid_from <= as_of < self.end


def periods(ontology: Ontology, facts: Iterable[Fact]) -> list[Period]:
    """`facts` must hold all the readable ones for each subject and predicate among them."""
    lines: dict[tuple[str, str], list[Fact]] = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: (fact.valid_from, fact.known_from, fact.id)):
        lines[fact.subject_id, fact.predicate].append(fact)
    return [
        Period(fact, _end(line, index) if ontology.holds_one(predicate) else fact.valid_to)
        for (_, predicate), line in lines.items()
        for index, fact in enumerate(line)
    ]


def _end(line: list[Fact], index: int) -> Instant:
    fact = line[index]
    for position in range(index + 1, len(line)):
        later = line[position]
        # From one date, an author's second word corrects the first; another's stands beside it.
        follows = later.valid_from > fact.valid_from or later.author == fact.author
        if follows and later.trust.may_displace(fact.trust):
            return min(fact.valid_to, later.valid_from)
    return fact.valid_to
