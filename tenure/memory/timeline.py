"""When each fact held. Worked out from the facts that a caller may read, and never stored."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product

from tenure.memory.clusters import Clusters
from tenure.ontology.records import Amendment, Fact, Stated
from tenure.ontology.rules import Ontology
from tenure.ontology.times import FOREVER, Instant


@dataclass(slots=True, eq=False)
class Period:
    """`rivals` are the facts that say otherwise about some of the same time.

    An extracted fact has no rival that was stated. It is silent while one that it `yields_to` is true.
    """

    fact: Fact
    amendments: tuple[Amendment, ...] = ()
    end: Instant = FOREVER
    rivals: list["Period"] = field(default_factory=list)
    yields_to: list["Period"] = field(default_factory=list)

    @property
    def retraction(self) -> Amendment | None:
        return next((one for one in self.amendments if one.ends_at is None), None)

    @property
    def stated_end(self) -> Instant:
        return min([self.fact.valid_to, *(one.ends_at for one in self.amendments if one.ends_at is not None)])

    def covers(self, as_of: Instant) -> bool:
        return self._spans(as_of) and not any(other._spans(as_of) for other in self.yields_to)

    def _spans(self, as_of: Instant) -> bool:
        return self.fact.valid_from <= as_of < self.end and not self.retraction

    def rivals_at(self, as_of: Instant) -> list["Period"]:
        return [rival for rival in self.rivals if rival.covers(as_of)] if self.covers(as_of) else []

    def holds(self, as_of: Instant) -> bool:
        """An untrusted fact does not hold while a trusted one says otherwise."""
        trust = self.fact.trust
        return self.covers(as_of) and all(trust.may_displace(rival.fact.trust) for rival in self.rivals_at(as_of))


def periods(
    ontology: Ontology, facts: Iterable[Stated], clusters: Clusters, lapses: Mapping[str, Instant] | None = None
) -> list[Period]:
    """`facts` must hold all the readable ones for each subject and predicate among them, merged subjects too.

    `lapses` says, by its decision's id, when the facts that were read from a decision record stopped counting.
    """

    def said(fact: Fact) -> str | None:
        return clusters.root(fact.object_id) if fact.object_id else fact.value

    found: list[Period] = []
    lines: dict[tuple[str, str, str | None], list[Period]] = defaultdict(list)
    for one in sorted(facts, key=lambda one: (one.fact.valid_from, one.fact.known_from, one.fact.id)):
        fact = one.fact
        found.append(period := Period(fact, one.amendments))
        lapse = (lapses or {}).get(fact.record_id or "", FOREVER)
        period.end = min(period.stated_end, max(lapse, fact.valid_from))
        if not period.retraction and period.end > fact.valid_from:
            # Under a relation that holds many objects, a fact follows only one with the same object.
            object = None if ontology.holds_one(fact.predicate) else said(fact)
            lines[clusters.root(fact.subject_id), fact.predicate, object].append(period)
    for line in lines.values():
        stated = [period for period in line if not period.fact.extracted]
        extracted = [period for period in line if period.fact.extracted]
        _follow(stated, said)
        _follow(extracted, said)
        for period, word in product(extracted, stated):
            if word.fact.trust.may_displace(period.fact.trust):
                period.yields_to.append(word)
                if word.fact.valid_from > period.fact.valid_from:
                    period.end = min(period.end, word.fact.valid_from)
    return found


def _follow(line: list[Period], said: Callable[[Fact], str | None]) -> None:
    for index, period in enumerate(line):
        for position in range(index + 1, len(line)):
            later = line[position]
            if later.fact.valid_from >= period.end:
                break
            agree = said(later.fact) == said(period.fact)
            if _closes(later.fact, period.fact, agree=agree):
                period.end = later.fact.valid_from
            elif not agree:
                period.rivals.append(later)
                later.rivals.append(period)
            elif later.fact.extracted and period.fact.trust.may_displace(later.fact.trust):
                # What ten documents say is still one fact.
                later.yields_to.append(period)


def _closes(later: Fact, earlier: Fact, *, agree: bool) -> bool:
    """A later start closes a fact, unless another author has stated that it went on past that."""
    if agree and later.valid_to < earlier.valid_to:
        return False  # To confirm a part of a period is not to end the rest.
    contested = not agree and earlier.valid_to != FOREVER and earlier.author != later.author
    return later.valid_from > earlier.valid_from and later.trust.may_displace(earlier.trust) and not contested
