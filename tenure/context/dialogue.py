"""Scores messages. A turn is short, and much of its meaning lies in the turns around it."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from tenure.context.coverage import Coverage
from tenure.context.pool import Pool
from tenure.context.scores import Scored
from tenure.context.weights import Weights
from tenure.ontology.names import normalise

_SAYS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|\d{4}|years?|months?|weeks?|weekend|(?:mon|tues|wednes"
    r"|thurs|fri|satur|sun)day|(?:last|next|this) (?:night|morning|spring|summer|autumn|fall|winter|quarter))\b",
    re.IGNORECASE,
)
# Similarity counts from that of this many turns down, which is about what an unrelated turn has.
_FLOOR_RANK = 50
_TYPICAL_CHARACTERS = 140


@lru_cache(maxsize=1024)
def _spellings(speaker: str) -> frozenset[str]:
    norm = normalise(speaker)
    return frozenset((norm, norm.split(" ")[0]))


def score_turns(turns: Sequence[Scored], pool: Pool, coverage: Coverage, weights: Weights) -> None:
    similarities = sorted((turn.candidate.topic_similarity for turn in turns), reverse=True)
    floor = min(0.2, similarities[_FLOOR_RANK]) if len(turns) > _FLOOR_RANK else 0.1
    by_place = {(turn.candidate.thread, turn.candidate.position): turn.candidate for turn in turns}
    excess = {turn.candidate: max(0.0, turn.candidate.topic_similarity - floor) for turn in turns}
    words = {turn.candidate: sum(coverage.of(turn.candidate).values()) for turn in turns}
    best_meaning: dict[str, float] = defaultdict(float)
    best_words: dict[str, float] = defaultdict(float)
    for candidate in excess:
        best_meaning[candidate.thread] = max(best_meaning[candidate.thread], excess[candidate])
        best_words[candidate.thread] = max(best_words[candidate.thread], words[candidate])

    for turn in turns:
        candidate = turn.candidate
        thread, text = candidate.thread, candidate.text
        previous, second, following = (by_place.get((thread, candidate.position + step)) for step in (-1, -2, 1))
        turn.add("meaning", floor + weights.own * excess[candidate])
        turn.add("words", weights.own_words * words[candidate])
        window = dict(coverage.of(candidate))
        answers = weights.question if previous and "?" in previous.text else 0.0
        for other, weight in (
            (previous, weights.previous + answers),
            (second, weights.second_previous),
            (following, weights.following),
        ):
            if other and weight:
                turn.add("neighbours", weight * excess[other])
                for term, part in coverage.of(other).items():
                    window[term] = max(part, window.get(term, 0.0))
        turn.add("words", weights.window_words * sum(window.values()))
        turn.add("conversation", weights.thread * best_meaning[thread] + weights.thread_words * best_words[thread])

        own_names = _spellings(candidate.speaker) if candidate.speaker else frozenset()
        if not own_names.isdisjoint(pool.speakers):
            turn.add("speaker", weights.speaker)
        if pool.task.asks_when and _SAYS_WHEN.search(text):
            turn.add("date", weights.says_when)
        names = sum(name not in own_names and name not in pool.speakers for name in candidate.names)
        substance = weights.says_name * min(names, 2) - weights.asks * text.endswith("?")
        turn.add("substance", substance - weights.length * math.log(len(text) / _TYPICAL_CHARACTERS + 0.5))
