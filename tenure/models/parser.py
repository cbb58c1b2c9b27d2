"""Parses sentences with spaCy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(slots=True, eq=False, repr=False)
class Word:
    """`text` is in lower case, `tag` is Penn Treebank's, and `role` is the relation to its `head`."""

    text: str
    start: int
    tag: str
    role: str
    head: Word | None = None
    children: list[Word] = field(default_factory=list)

    def under(self, *roles: str) -> list[Word]:
        return [child for child in self.children if child.role in roles]


class Parser:
    def __init__(self, model: str) -> None:
        import spacy

        self._nlp = spacy.load(model, exclude=["ner", "senter", "attribute_ruler", "lemmatizer"])

    def parse(self, sentences: Sequence[str]) -> list[list[Word]]:
        parsed = []
        # spaCy's own tokens do not outlive the zone.
        with self._nlp.memory_zone():
            for doc in self._nlp.pipe(sentences, batch_size=32):
                words = [Word(token.lower_, token.idx, token.tag_, token.dep_) for token in doc]
                for word, token in zip(words, doc, strict=True):
                    if token.head.i != token.i:
                        word.head = words[token.head.i]
                        word.head.children.append(word)
                parsed.append(words)
        return parsed
