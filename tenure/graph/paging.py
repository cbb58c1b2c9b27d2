"""Lists are paged by position and not by offset, so that a write between two pages repeats nothing."""

from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

T = TypeVar("T")
Position: TypeAlias = tuple[int, str]
START: Position = (-(2**63), "")


@dataclass(frozen=True, slots=True)
class Slice:
    first: int
    after: Position = START


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    entries: list[tuple[Position, T]]
    has_more: bool


def page_of(entries: list[tuple[Position, T]], wanted: Slice) -> Page[T]:
    """`entries` must reach one past the page, where there is one."""
    rest = sorted((entry for entry in entries if entry[0] > wanted.after), key=lambda entry: entry[0])
    return Page(rest[: wanted.first], len(rest) > wanted.first)
