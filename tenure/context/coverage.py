"""How much of a task's wording each candidate has."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from tenure.graph.candidates import Candidate

_TYPICAL_LENGTH = 45


class Coverage:
    """BM25, with a term's rarity taken from the seeds. Nothing that the caller cannot read has a say."""

    def __init__(self, terms: Collection[str], seeds: Sequence[Candidate]) -> None:
        self._terms = frozenset(terms)
        self._strengths: dict[str, dict[str, float]] = {}
        self._weighted: dict[str, dict[str, float]] = {}
        self.holders = Counter(term for seed in seeds if not seed.is_echo for term in self._strength(seed))
        self.rarity = {term: math.log(1 + (len(seeds) + 10) / (self.holders[term] + 1)) for term in self._terms}
        self._total = sum(self.rarity.values())
        self._best = max((sum(self._raw(seed).values()) for seed in seeds if not seed.is_echo), default=0.0) or 1.0

    def _strength(self, candidate: Candidate) -> dict[str, float]:
        if (known := self._strengths.get(candidate.id)) is None:
            words = candidate.body.split()
            damping = 1.2 * (0.4 + 0.6 * len(words) / _TYPICAL_LENGTH)
            counts = ((term, words.count(term)) for term in self._terms.intersection(words))
            known = self._strengths[candidate.id] = {term: count / (count + damping) for term, count in counts}
        return known

    def _raw(self, candidate: Candidate) -> dict[str, float]:
        return {term: strength * self.rarity[term] for term, strength in self._strength(candidate).items()}

    def of(self, candidate: Candidate) -> dict[str, float]:
        """Each matching term's part. The parts of the best seed add up to one."""
        if (known := self._weighted.get(candidate.id)) is None:
            known = {term: part / self._best for term, part in self._raw(candidate).items()}
            self._weighted[candidate.id] = known
        return known

    def beyond(self, candidate: Candidate, covered: Collection[str]) -> float:
        total = 0.0
        for term, part in self.of(candidate).items():
            if term not in covered:
                total += part
        return total

    def share(self, candidate: Candidate) -> float:
        """How much of the task it has, from 0 to 1, counting terms that nothing has."""
        return sum(self.rarity[term] for term in self._strength(candidate)) / self._total if self._total else 0.0
