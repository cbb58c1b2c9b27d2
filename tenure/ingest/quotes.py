"""Leaves out the passages of a quote whose words another file has brought. A reader sees one file, and cannot know.

The Message-ID only says where to look. The words decide, so neither a forged id nor an edited quote loses any.
"""

from collections import defaultdict
from collections.abc import Sequence

from tenure.graph import messages
from tenure.graph.sources import Collection
from tenure.ingest.analysis import Analysed
from tenure.ingest.formats.mail_threads import Said, is_repeated
from tenure.ingest.ties import message_anchor
from tenure.memory import Memory
from tenure.ontology.vocabulary import Trust


async def drop_repeated(
    memory: Memory, collection: Collection, analysed: Sequence[Analysed], replaced: Sequence[str]
) -> None:
    """`replaced` are the ids of the sources that these take the place of."""
    mails = [one for one in analysed if one.document.inbound]
    quoted = {section.message for one in mails for section, _ in one.passages if section.quoted and section.message}
    if not quoted:
        return
    by_anchor = {message_anchor(memory.ids, collection, message): message for message in quoted}
    # All the mail of a request has one trust.
    write = mails[0].write
    trusts = [Trust.TRUSTED] if write.trust is Trust.TRUSTED else list(Trust)
    known: dict[str | None, list[Said]] = defaultdict(list)
    for anchor, text in await messages.texts(memory.store, write.view, list(by_anchor), trusts, replaced):
        known[by_anchor[anchor]].append(Said(text))
    for one in mails:
        for section in one.document.sections:
            if section.message in quoted and not section.quoted:
                known[section.message].append(Said(one.document.text[section.start : section.end]))
    for one in sorted(mails, key=lambda one: one.document.at.timestamp() if one.document.at else 0):
        _drop(one, known)


def _drop(one: Analysed, known: dict[str | None, list[Said]]) -> None:
    kept = []
    quoted_by = None
    for section, piece in one.passages:
        if not section.quoted:
            quoted_by = section.message
        elif is_repeated(piece.text, known[section.message]):
            continue
        else:
            # A later reply may name only this mail, and quote all that this one does.
            for message in {section.message, quoted_by}:
                known[message].append(Said(piece.text))
        kept.append((section, piece))
    one.passages[:] = kept
