"""Counts the tokens of a prompt's parts, each only once however often it is laid out."""

from functools import cache

from tenure.models.tokens import count_tokens


class Tally:
    """No token spans a line's end and the sign that opens the next part, or a bracket and the blank after it.

    So the counts of the parts add up to that of the whole, and a line's does not depend on its number.
    """

    def __init__(self) -> None:
        self._count = cache(count_tokens)

    def __call__(self, part: str) -> int:
        number, bracket, rest = part.partition("] ")
        return self._count(f"{number}]") + self._count(f" {rest}") if bracket else self._count(part)
