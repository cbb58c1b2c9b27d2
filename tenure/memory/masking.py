"""Finds names in text, whatever their case, accents and punctuation, and masks them letter for letter."""

import re
from collections.abc import Collection, Iterator

from pydantic import JsonValue

from tenure.ontology.names import LETTER, UNSPACED, fold

Words = tuple[str, ...]

MASK = "█"
_WORD = rf"([{UNSPACED}]|(?:{LETTER}|[\u0300-\u036f\u00ad])+(?:[+#]+(?!\w))?)"
_PLAIN = re.compile(_WORD)
# An outcome quotes JSON, in which a name may follow the "n" of an escaped line break.
_ESCAPED = re.compile(rf"\\[nrt]|{_WORD}")


def words_of(name: str) -> Words:
    return tuple(fold(word) for word in _PLAIN.findall(name))


def _places(text: str, names: Collection[Words]) -> Iterator[list[tuple[int, int]]]:
    """For each occurrence of a name, the spans of its words."""
    for pattern in (_PLAIN, _ESCAPED) if "\\" in text else (_PLAIN,):
        found = [match for match in pattern.finditer(text) if match[1]]
        words = tuple(fold(match[1]) for match in found)
        for name in names:
            for start, word in enumerate(words):
                if word == name[0] and words[start : start + len(name)] == name:
                    yield [match.span() for match in found[start : start + len(name)]]


class Mask:
    """Masks `names`, except where one is part of a longer name that is `spared`."""

    def __init__(self, names: Collection[Words], spared: Collection[Words] = ()) -> None:
        self._names, self._spared = names, spared

    def text(self, text: str) -> str:
        """The length stays, so offsets into the text stay exact."""
        folded = fold(text)
        names = [name for name in self._names if all(word in folded for word in name)]
        if not names:
            return text
        spared = {span for place in _places(text, self._spared) for span in place}
        letters = list(text)
        for place in _places(text, names):
            if not spared.issuperset(place):
                for start, end in place:
                    letters[start:end] = MASK * (end - start)
        return "".join(letters)

    def finds(self, text: str) -> bool:
        return self.text(text) != text

    def value(self, value: JsonValue, keep: Collection[str] = ()) -> JsonValue:
        """`keep` are the words that give the value its structure."""
        match value:
            case str():
                return value if value in keep else self.text(value)
            case list():
                return [self.value(one, keep) for one in value]
            case dict():
                return {name if name in keep else self.text(name): self.value(one, keep) for name, one in value.items()}
        return value
