"""Splits a large write into requests, and adds up their reports."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from tenure.sdk.exchange import LONG_TIMEOUT
from tenure.sdk.queries import Counts
from tenure.sdk.results import IngestReport

T = TypeVar("T")

BATCH_ITEMS = 64
BATCH_BYTES = 500_000
_SLOWEST_BYTES_A_SECOND = 2000


def batches(sized: Iterable[tuple[T, int]]) -> Iterator[list[T]]:
    """The items in order, in runs within both limits. An item that is over the limit goes alone."""
    batch: list[T] = []
    total = 0
    for item, size in sized:
        if batch and (len(batch) == BATCH_ITEMS or total + size > BATCH_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch


def timeout_for(size: int) -> float:
    """How long a batch may take that is as much work as `size` bytes of prose. One item may be of any size."""
    return LONG_TIMEOUT + size / _SLOWEST_BYTES_A_SECOND


def plus(report: IngestReport, counts: Counts) -> IngestReport:
    """`report` with one more batch counted."""
    return replace(
        report,
        added=report.added + counts.added,
        updated=report.updated + counts.updated,
        unchanged=report.unchanged + counts.unchanged,
        retired=report.retired + counts.retired,
        failed=report.failed + counts.failed,
        skipped=report.skipped + counts.skipped,
        warnings=report.warnings + counts.warnings,
    )
