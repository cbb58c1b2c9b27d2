"""Finds named things in text with spaCy."""

from collections.abc import Sequence
from dataclasses import dataclass

# spaCy's labels for things with names, and the ontology's type for each where it has one.
_TYPES: dict[str, str | None] = {
    "PERSON": "Person",
    "ORG": "Organization",
    "GPE": "Place",
    "LOC": "Place",
    "FAC": "Place",
    "PRODUCT": "Product",
    "EVENT": "Event",
    "WORK_OF_ART": None,
    "LAW": None,
}


@dataclass(frozen=True, slots=True)
class Recognised:
    text: str
    type: str | None


class Recogniser:
    def __init__(self, model: str) -> None:
        import spacy

        unused = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
        self._nlp = spacy.load(model, exclude=unused)

    def recognise(self, texts: Sequence[str]) -> list[list[Recognised]]:
        # Outside a memory zone, spaCy keeps every word that it has ever seen.
        with self._nlp.memory_zone():
            return [
                [Recognised(span.text, _TYPES[span.label_]) for span in doc.ents if span.label_ in _TYPES]
                for doc in self._nlp.pipe(texts, batch_size=32)
            ]
