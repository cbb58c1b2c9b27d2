"""Fills a corpus up with mixtures of its real passages, whose vectors and mentions need no model.

Each pass over the real passages is a generation, in which a name is either kept or has one new spelling. So a
generation links to itself as the real passages do, common names grow more common, and most rare ones stay rare.
"""

import hashlib
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np

from benchmarks.speed.passages import Mention, Passage
from tenure.ingest.splitting import sentences
from tenure.models.embedder import Vectors

# A name that this many real passages mention is kept in half of the generations.
_HALF_KEPT = 10
_MAX_MENTIONS = 6
# The length of the noise that is added to a unit vector.
_NOISE = 0.4
_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]
_LAST_WORD = re.compile(r"\w+(?=\W*(?:\(.*)?$)")


class Mixer:
    def __init__(self, real: Sequence[Passage], size: Callable[[str], int], limit: int) -> None:
        self._real, self._size, self._limit = real, size, limit
        self._frequency = Counter(name for one in real for name in dict(one.mentions))
        self._titles = Counter(one.title for one in real)
        self._random, self._noise = random.Random(0), np.random.default_rng(0)

    def passages(self) -> Iterator[Passage]:
        """Endless, and the same on every run."""
        for generation in count(1):
            for number, lead in enumerate(self._real):
                yield self._mixture(f"synthetic-{generation}-{number}", lead, generation)

    def _mixture(self, key: str, lead: Passage, generation: int) -> Passage:
        sources = [lead, *self._random.choices(self._real, k=self._random.randint(1, 2))]
        excerpts = [self._excerpt(source, 2 if source is lead else 1) for source in sources]
        text = " ".join(excerpts)
        types = {
            name: type
            for source, excerpt in zip(sources, excerpts, strict=True)
            for name, type in source.mentions
            if name in excerpt
        }
        spellings = {name: self._spelling(name, generation) for name in types}
        # The longest first, so that a name inside another does not break that one.
        for name in sorted(types, key=len, reverse=True):
            text = text.replace(name, spellings[name])
        while self._size(text) >= self._limit:
            text = text[: len(text) * 9 // 10].rsplit(" ", 1)[0]
        mentions: list[Mention] = [(spellings[name], type) for name, type in types.items() if spellings[name] in text]
        vector = self._vector(sources, [len(excerpt) for excerpt in excerpts])
        return Passage(key, self._title(lead, generation), text, mentions[:_MAX_MENTIONS], vector)

    def _excerpt(self, source: Passage, length: int) -> str:
        spans = sentences(source.text)
        chosen = sorted(self._random.sample(spans, min(length, len(spans))))
        return " ".join(source.text[start:end] for start, end in chosen)

    def _spelling(self, name: str, generation: int) -> str:
        frequency = self._frequency[name]
        kept = _drawn("kept", name, generation) % (frequency + _HALF_KEPT) < frequency
        return name if kept else _renamed(name, generation)

    def _title(self, lead: Passage, generation: int) -> str:
        title = _renamed(lead.title, generation)
        self._titles[title] += 1
        return title if self._titles[title] == 1 else f"{title} (part {self._titles[title]})"

    def _vector(self, sources: Sequence[Passage], weights: Sequence[int]) -> Vectors:
        mixed = _unit(np.average([source.vector for source in sources], axis=0, weights=weights))
        return _unit(mixed + _NOISE * _unit(self._noise.standard_normal(mixed.shape, dtype=np.float32)))


def _unit(vector: Vectors) -> Vectors:
    return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)


def _drawn(*seed: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(seed).encode(), digest_size=8).digest())


def _renamed(name: str, generation: int) -> str:
    """The name with an invented word in place of its last, leaving a note in brackets as it is."""

    def invented(word: re.Match[str]) -> str:
        digits = _drawn("word", word[0], generation).to_bytes(8)[:4]
        return "".join(_SYLLABLES[digit % len(_SYLLABLES)] for digit in digits).capitalize()

    return _LAST_WORD.sub(invented, name, count=1)
