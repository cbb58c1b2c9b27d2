"""Take credentials out of a document before it is stored."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from itertools import accumulate
from typing import Any, TypeVar

from tenure.ingest.credential_patterns import Credential, find_credentials
from tenure.ingest.document import Document, Statement

MARK = "[redacted]"
_Value = TypeVar("_Value")


def redact_text(text: str) -> str:
    return _marked(text, find_credentials(text))


def redact(document: Document) -> Document:
    """Every string in it is redacted, and every offset moves with the text. A warning counts what went."""
    redaction = _Redaction(document.text)
    result = redaction.apply(replace(document, text="", literals=()))
    if not redaction.kinds:
        return document
    counts = Counter(redaction.kinds.values())
    listed = ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in sorted(counts.items()))
    return replace(
        result,
        text=_marked(document.text, redaction.found),
        sections=tuple(section for section in result.sections if section.start < section.end),
        literals=tuple((redaction.moved(start), redaction.moved(end)) for start, end in document.literals),
        warnings=(*result.warnings, f"Credentials were redacted: {listed}."),
    )


def _marked(text: str, found: Sequence[Credential]) -> str:
    starts, ends = [0, *(one.end for one in found)], [*(one.start for one in found), len(text)]
    return MARK.join(text[start:end] for start, end in zip(starts, ends, strict=True))


class _Redaction:
    def __init__(self, text: str) -> None:
        self.found = find_credentials(text)
        #: The kind of each distinct value that was taken out.
        self.kinds = {text[one.start : one.end]: one.kind for one in self.found}
        self._ends = [one.end for one in self.found]
        self._shifts = list(accumulate((len(MARK) - (one.end - one.start) for one in self.found), initial=0))
        self._seen: dict[tuple[str, str], str] = {}

    def moved(self, offset: int) -> int:
        """An offset inside a credential goes to the end of its mark, so that spans never come to overlap."""
        index = bisect_right(self._ends, offset)
        if index < len(self.found) and self.found[index].start < offset:
            return self._ends[index] + self._shifts[index + 1]
        return offset + self._shifts[index]

    def apply(self, value: _Value, name: str = "") -> _Value:
        """Walks whatever fields a document has, so that one added later is not overlooked."""
        result: Any = value
        if isinstance(value, str):
            result = self._string(value, name)
        elif isinstance(value, list | tuple):
            result = type(value)([self.apply(item, name) for item in value])
        elif isinstance(value, dict):
            result = {self.apply(key): self.apply(item, key) for key, item in value.items()}
        elif is_dataclass(value) and not isinstance(value, type):
            changes = {field.name: self._field(value, field.name) for field in fields(value)}
            result = replace(value, **changes) if self.kinds else value
        return result  # type: ignore[no-any-return]

    def _field(self, holder: object, name: str) -> object:
        value = getattr(holder, name)
        if name in ("start", "end"):
            return self.moved(value)
        is_stated = isinstance(holder, Statement) and name == "value"
        return self.apply(value, getattr(holder, "predicate", None) or "" if is_stated else "")

    def _string(self, value: str, name: str) -> str:
        """`name` labels the value, which may be all that shows it to be a password."""
        if value in self.kinds:
            return MARK
        if (name, value) not in self._seen:
            label = f"{name}: " if name else ""
            found = [
                Credential(max(one.start - len(label), 0), one.end - len(label), one.kind)
                for one in find_credentials(label + value)
                if one.end > len(label)
            ]
            self.kinds |= {value[one.start : one.end]: one.kind for one in found}
            self._seen[name, value] = _marked(value, found)
        return self._seen[name, value]
