"""Lifts what the best passages lead to.

A task that takes two steps names only the first. So the best passage is taken, and a record that it links to
rises by the strength of the link and by the task's words that this passage left open. Then the next is taken.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tenure.context.coverage import Coverage
from tenure.context.pool import Pool
from tenure.context.scores import Scored
from tenure.context.weights import Weights
from tenure.graph.candidates import Candidate
from tenure.graph.hops import HUB
from tenure.ontology.titles import title_forms

_PICKS = 5
# An author put a link or a reply there, so it is fetched before what only shares a name.
_TIE = 3.0
# What stands for such a step in an explanation. No name is spelled so.
_LINK, _REPLY = "(link)", "(reply)"


def titles_of(candidate: Candidate) -> frozenset[str]:
    return title_forms(candidate.title) if candidate.title else frozenset()


def tie_weights(candidate: Candidate, strength: float) -> dict[str, tuple[float, float]]:
    """For `through_names`: to what a passage links to or answers, and from a message to its answers."""
    answered = candidate.anchors if candidate.speaker else ()
    return dict.fromkeys(answered, (0.0, _TIE * strength)) | dict.fromkeys(candidate.refers_to, (_TIE * strength, 0.0))


def follow_links(scored: Sequence[Scored], pool: Pool, coverage: Coverage, weights: Weights) -> list[Scored]:
    """Return `scored` best first, with the lifts added."""
    links = _Links(scored, pool, weights)
    waiting = dict.fromkeys(scored)
    top = max(max(one.score for one in scored), 0.01)
    lift: dict[Scored, float] = defaultdict(float)
    # For each document's passage, how much it has of the task's words that no one pick has.
    fresh = {one: coverage.beyond(one.candidate, ()) for one in scored if not one.candidate.is_message}
    picked: list[Scored] = []

    def total(one: Scored) -> float:
        return one.score + lift[one] + weights.new_words * fresh.get(one, 0.0)

    def settle(one: Scored) -> Scored:
        one.add("hop", lift[one])
        one.add("words", weights.new_words * fresh.get(one, 0.0))
        return one

    while waiting and len(picked) < _PICKS:
        source = max(waiting, key=total)
        del waiting[source]
        strength = weights.hop_decay ** len(picked) * max(0.01, min(1.0, source.score / top)) ** 0.7
        strength *= 1 + weights.hop_from_titled * ("title" in source.signals)
        picked.append(settle(source))
        covered = coverage.of(source.candidate)
        for one, words in fresh.items():
            if words and one in waiting:
                fresh[one] = min(words, coverage.beyond(one.candidate, covered))
        for target, link, name in (*links.from_(source.candidate), *links.tied_to(source.candidate)):
            tied = name in (_LINK, _REPLY)
            if target in waiting and (tied or target.candidate.thread != (source.candidate.thread or None)):
                open_words = coverage.beyond(target.candidate, covered)
                offer = weights.hop_words * open_words + weights.hop_similarity * target.candidate.similarity
                amount = strength * link * (weights.hop_base + offer)
                amount *= weights.message_hop if target.candidate.is_message and not tied else 1
                if amount > lift[target]:
                    lift[target], target.path = amount, (*source.path, source.candidate.id, name)
                    target.relevant = target.relevant or (source.relevant and link >= 0.5)
    return picked + sorted(map(settle, waiting), key=lambda one: -one.score)


class _Links:
    def __init__(self, scored: Sequence[Scored], pool: Pool, weights: Weights) -> None:
        self._pool, self._weights = pool, weights
        self._mentioning: dict[str, list[Scored]] = defaultdict(list)
        for one in scored:
            for norm in filter(pool.usage.__contains__, one.candidate.names):
                self._mentioning[norm].append(one)
        self._scored = scored

    def tied_to(self, source: Candidate) -> Iterator[tuple[Scored, float, str]]:
        """As `from_`, for links and replies. The more there are of them, the less each one counts."""
        for norm in source.refers_to:
            ends = [one.candidate for one in self._scored if norm in one.candidate.anchors]
            # A link means all of a document: its best passage above all, and not only its first.
            whole = {end.thread for end in ends if not end.is_message}
            targets = (one for one in self._scored if one.candidate in ends or one.candidate.thread in whole)
            for rank, target in enumerate(targets, 1):
                yield target, len(source.refers_to) ** -0.35 / rank, _REPLY if target.candidate.speaker else _LINK
        if source.speaker and (anchors := set(source.anchors)):
            answers = (one for one in self._scored if not anchors.isdisjoint(one.candidate.refers_to))
            for rank, answer in enumerate(answers, 1):
                yield answer, rank**-0.5, _REPLY

    def from_(self, source: Candidate) -> Iterator[tuple[Scored, float, str]]:
        """Each linked candidate, the link's strength, and the name that links them. Rare names count more."""
        pool, weights, own = self._pool, self._weights, titles_of(source)
        for norm in sorted({*source.names, *pool.references.get(source.id, ())}):
            if (used := pool.usage.get(norm)) is None:
                continue
            in_task = norm in pool.named
            if used.titled and norm not in own:
                strength = max(1, used.titled) ** -0.5 * max(1, used.mentions) ** -0.15
                # A document's opening passages count as mentions of its title.
                for target in self._mentioning[norm]:
                    if norm in titles_of(target.candidate):
                        yield target, strength * (weights.shared_task_name if in_task else 1), norm
            if norm in source.names and used.mentions <= HUB:
                kind = weights.cited_by if norm in own else weights.shared_task_name if in_task else weights.shared_name
                for target in self._mentioning[norm]:
                    yield target, kind * max(1, used.mentions - 1) ** -0.5, norm
