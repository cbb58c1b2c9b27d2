"""The runs of words in a text that could be names."""

import re
from collections.abc import Collection, Iterator, Sequence

from tenure.ontology.names import name_words
from tenure.ontology.terms import STOP_WORDS

LONGEST = 12
_JOINER = r"(?:of|the|and|in|for|to|a|on|de|la|le|von|van|der|du|del|di|da|al|bin|y)"
_CAPITAL, _REST = r"[^a-zß-ÿ_\W\d]", r"[\w'’&-]*\.?(?<![a-z]{3}\.)"
# It opens with the capital and not with the look behind, so that the engine can skip to one.
_RUN = re.compile(rf"{_CAPITAL}(?<!\w.){_REST}(?:\s+(?:{_JOINER}\s+){{0,2}}(?:{_CAPITAL}{_REST}|\d+\b))*")
_LONGEST_RUN = 8


def spans(words: Sequence[str], longest: int) -> Iterator[tuple[int, int, str]]:
    """Each phrase with its start and end, except those of stop words alone."""
    for start in range(len(words)):
        telling = False
        for end in range(start + 1, min(len(words), start + longest) + 1):
            telling = telling or words[end - 1] not in STOP_WORDS
            if telling:
                yield start, end, " ".join(words[start:end])


def longest_among(found: Sequence[tuple[int, int, str]], titles: Collection[str]) -> set[str]:
    """Drop each phrase that lies within a longer one, unless it is a title and that one is not."""
    longer = [span for span in found if span[1] - span[0] > 1]
    return {
        phrase
        for start, end, phrase in found
        if not any(
            left <= start and end <= right and other != phrase and (other in titles or phrase not in titles)
            for left, right, other in longer
        )
    }


def references(text: str) -> set[str]:
    """What the capitalised words of a passage could be the title of.

    They are looked up when a context is built, so a link is found whichever document was stored first.
    """
    found = set()
    for run in set(_RUN.findall(text)):
        words = name_words(run)[:_LONGEST_RUN]
        for start, first in enumerate(words):
            if first not in ("the", "of", "and"):
                phrase = ""
                for word in words[start:]:
                    phrase = f"{phrase} {word}" if phrase else word
                    if word not in STOP_WORDS and len(phrase) > 1:
                        found.add(phrase)
    return found
