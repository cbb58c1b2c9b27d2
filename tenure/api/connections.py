"""Pages of a list, as Relay connections."""

import base64
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import strawberry

from tenure.errors import InvalidInput
from tenure.graph.paging import Page, Position, Slice

T = TypeVar("T")
R = TypeVar("R")

PAGE = 50
MAX_PAGE = 500


@strawberry.type
class PageInfo:
    has_next_page: bool
    end_cursor: str | None


@strawberry.type
class Edge(Generic[T]):
    cursor: str
    node: T


@strawberry.type
class Connection(Generic[T]):
    nodes: list[T]
    edges: list[Edge[T]]
    page_info: PageInfo


def slice_of(first: int, after: str | None) -> Slice:
    if not 1 <= first <= MAX_PAGE:
        raise InvalidInput(f"`first` must be from 1 to {MAX_PAGE}, not {first}.")
    if after is None:
        return Slice(first)
    try:
        written, id = base64.urlsafe_b64decode(after).decode().split(" ")
        order = int(written)
        order.to_bytes(8, signed=True)
    except (ValueError, OverflowError):
        raise InvalidInput(f"{after!r:.80} is not a cursor. Pass a page's `endCursor` as it is.") from None
    return Slice(first, (order, id))


def _cursor(position: Position) -> str:
    return base64.urlsafe_b64encode(f"{position[0]} {position[1]}".encode()).decode()


def connect(page: Page[R], present: Callable[[R], T]) -> Connection[T]:
    edges: Sequence[Edge[T]] = [Edge(cursor=_cursor(at), node=present(record)) for at, record in page.entries]
    return Connection(
        nodes=[edge.node for edge in edges],
        edges=list(edges),
        page_info=PageInfo(has_next_page=page.has_more, end_cursor=edges[-1].cursor if edges else None),
    )
