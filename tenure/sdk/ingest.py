"""Brings a collection up to date with a folder: plan, upload what differs, retire what is gone."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tenure.errors import InvalidInput
from tenure.sdk import folder, queries
from tenure.sdk.batches import batches, plus
from tenure.sdk.collection import default_names
from tenure.sdk.exchange import LONG_TIMEOUT, fetch, fetch_one
from tenure.sdk.operation import Steps, work
from tenure.sdk.results import IngestReport

RETIRE_KEYS = 1000


def ingest_path(
    path: str | os.PathLike[str],
    collection: str | None,
    write: dict[str, Any],
    prune: bool,
    dry_run: bool,
    progress: Callable[[int, int], object] | None,
) -> Steps[IngestReport]:
    """The steps of `Client.ingest`."""
    root, is_folder = yield from work(partial(folder.locate, path))
    if prune and not is_folder:
        raise InvalidInput(f"prune needs a folder: with the one file {root.name!r} it would retire all others.")
    suffixes = yield from fetch(queries.FILE_TYPES)
    listing = yield from work(partial(folder.scan, root, is_folder, suffixes))
    if prune and not any(file.sha256 for file in listing.files):
        raise InvalidInput(
            f"{root} has no readable file of a supported type ({', '.join(suffixes)}), so prune would retire "
            "the whole collection. Check the path, and that its drive is mounted."
        )
    names, origin = [collection or ""], None
    if collection is None:
        names, origin = yield from work(partial(default_names, listing.folder))
    digests = [{"key": file.key, "sha256": file.sha256} for file in listing.files]
    plan = yield from fetch_one(
        queries.PLAN_INGEST, LONG_TIMEOUT, files=digests, collections=names, origin=origin, **write
    )
    # A file that was asked for by name, and is not stored, is a failure.
    failed, skipped = (listing.failed, plan.skipped) if is_folder else (listing.failed + plan.skipped, [])
    report = IngestReport(0, 0, len(plan.unchanged), 0, failed, listing.skipped + skipped, plan.collection)
    gone = listing.surely_gone(plan.missing) if prune else []
    if dry_run:
        return replace(report, added=len(plan.added), updated=len(plan.updated), retired=len(gone))

    wanted = {*plan.added, *plan.updated}
    target = {**write, "space": plan.space, "collection": plan.collection, "origin": origin}
    report = yield from _upload([file for file in listing.files if file.key in wanted], target, report, progress)
    for start in range(0, len(gone), RETIRE_KEYS):
        keys = gone[start : start + RETIRE_KEYS]
        counts = yield from fetch_one(
            queries.RETIRE_SOURCES, LONG_TIMEOUT, collection=plan.collection, keys=keys, space=plan.space
        )
        report = plus(report, counts)
    return report


def _upload(
    files: list[folder.File],
    target: dict[str, Any],
    report: IngestReport,
    progress: Callable[[int, int], object] | None,
) -> Steps[IngestReport]:
    done = 0
    if progress:
        progress(done, len(files))
    for batch in batches((file, file.size) for file in files):
        inputs, failed = yield from work(partial(folder.read, batch))
        report = replace(report, failed=report.failed + failed)
        if inputs:
            counts = yield from fetch_one(queries.INGEST_FILES, LONG_TIMEOUT, files=inputs, **target)
            report = replace(plus(report, counts), skipped=report.skipped + counts.skipped)
        done += len(batch)
        if progress:
            progress(done, len(files))
    return report
