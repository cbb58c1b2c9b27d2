"""The names in a passage: those that its space already knows, and those that spaCy recognises."""

import re
from collections.abc import Sequence

from tenure.memory import Memory
from tenure.memory.entities import default_id
from tenure.memory.mentions import known_names
from tenure.memory.writing import Write
from tenure.ontology.names import normalise
from tenure.ontology.records import Name, Stamp
from tenure.ontology.terms import STOP_WORDS

_ROLES = frozenset({"assistant", "developer", "function", "system", "tool", "user"})
# spaCy's small model takes scraps of code and markup for organisations.
_PLAUSIBLE = re.compile(r"[^\W\d_][\w .,&'’+#-]{1,79}")


async def find_mentions(
    memory: Memory, write: Write, passages: Sequence[tuple[str, str | None, str | None]]
) -> list[list[Name]]:
    """Each passage is a text, its document's title and its speaker."""
    if not passages:
        return []
    recognised = await memory.models.recognise([text for text, _, _ in passages])
    known = await known_names(
        memory,
        write.audience.space,
        [f"{title or speaker or ''}\n{text}" for text, title, speaker in passages],
    )
    stamp = write.stamp()
    found = []
    for (_, title, speaker), spans, stated in zip(passages, recognised, known, strict=True):
        names: list[Name] = [*stated]
        seen = {name.norm for name in stated}
        guesses: list[tuple[str, str | None]] = []
        if speaker and speaker.lower() not in _ROLES:
            guesses.append((speaker, "Person"))
        guesses += [(text, span.type) for span in spans if _PLAUSIBLE.fullmatch(text := _tidy(span.text))]
        if title:
            guesses.append((title, None))
        for text, type in guesses:
            name = _extracted(memory, stamp, text, type)
            if name.norm not in seen and name.norm not in STOP_WORDS:
                seen.add(name.norm)
                names.append(name)
        found.append(names)
    return found


def _tidy(text: str) -> str:
    return re.sub(r"^the |['’]s?$", "", " ".join(text.split())).strip(" ,-")


def _extracted(memory: Memory, stamp: Stamp, text: str, type: str | None) -> Name:
    norm = memory.ontology.normalise(type, text) if type else normalise(text)
    entity_id = default_id(memory, type, norm) if type else None
    id = memory.ids.of("nam", stamp["audience"], norm, entity_id, "extracted", stamp["trust"])
    return Name(id=id, text=text, norm=norm, type=type, entity_id=entity_id, **stamp)
