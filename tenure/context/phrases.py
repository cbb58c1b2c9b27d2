"""The runs of words in a text that could be names."""

import re
from collections.abc import Collection, Iterator, Sequence

from tenure.ontology.names import name_words
from tenure.ontology.terms import STOP_WORDS

LONGEST = 12
_JOINER = r"(?:of|the|and|in|for|to|a|on|de|la|le|von|van|der|du|del|di|da|al|bin|y)"
_CAPITALISED = r"[^\W\d_a-zß-ÿ][\w'’&-]*\.?(?<![a-z]{3}\.)"
_RUN = re.compile(rf"(?<!\w){_CAPITALISED}(?:\s+(?:{_JOINER}\s+){{0,2}}(?:{_CAPITALISED}|\d+\b))*")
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
        found |= {phrase for _, end, phrase in spans(words, _LONGEST_RUN) if words[end - 1] not in STOP_WORDS}
    return {phrase for phrase in found if len(phrase) > 1 and not phrase.startswith(("the ", "of ", "and "))}
