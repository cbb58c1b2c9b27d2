"""What is stored of a message that another one quotes."""

from collections.abc import Sequence

from tenure.graph.store import Reader
from tenure.graph.view import View

# A message's own passages, and those of its quotes, follow its first.
_WINDOW = 30


async def texts(
    graph: Reader, view: View, anchors: Sequence[str], trusts: Sequence[str], but_sources: Sequence[str]
) -> list[tuple[str, str]]:
    """An anchor and the text from there on, for each source that has the anchor."""
    rows = await graph.column(
        """
        UNWIND $anchors AS anchor
        MATCH (:Name {norm: anchor})<-[:TITLED]-(first:Passage)
        WHERE KNOWN(first) AND first.trust IN $trusts AND NOT first.source_id IN $but_sources
        RETURN [anchor, COLLECT {
            UNWIND range(first.position, first.position + $window) AS position
            MATCH (p:Passage {thread: first.thread, position: position}) WHERE KNOWN(p)
            RETURN p.text ORDER BY position
        }]
        """,
        view,
        anchors=anchors,
        trusts=trusts,
        but_sources=but_sources,
        window=_WINDOW,
    )
    return [(anchor, "\n".join(passages)) for anchor, passages in rows]
