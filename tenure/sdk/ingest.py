"""Brings a collection up to date with a folder: plan, upload what differs, retire what is gone."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from tenure.errors import InvalidInput
from tenure.sdk import folder, queries
from tenure.sdk.batches import batches, plus
from tenure.sdk.collection import default_names
from tenure.sdk.documents import message
from tenure.sdk.exchange import LONG_TIMEOUT, fetch, fetch_one
from tenure.sdk.git_history import Origin, commits, origins
from tenure.sdk.json_values import as_text
from tenure.sdk.operation import Steps, work
from tenure.sdk.queries import Counts, Plan, PlannedUpload
from tenure.sdk.results import IngestReport, Problem
from tenure.sdk.uploads import Upload, upload

KEYS_AT_ONCE = 1000
# Every batch carries them, and they only help to recognise a renamed record.
MAX_MISSING = 5000
STILL_STORED = "It is ignored but not deleted, so it was not retired. Delete it, or use forget."


@dataclass(frozen=True)
class Options:
    """The arguments of `Client.ingest`. `write` holds the space, the trust and `force`."""

    collection: str | None
    write: dict[str, Any]
    ignore: Sequence[str]
    prune: bool
    dry_run: bool
    git_history: bool
    progress: Callable[[int, int], object] | None


@dataclass
class _Tally:
    report: IngestReport
    progress: Callable[[int, int], object] | None = None
    total: int = 0
    sent: int = 0

    def add(self, counts: Counts, sent: int | None = None) -> None:
        self.report = plus(self.report, counts)
        if sent is not None and self.progress:
            self.sent += sent
            self.progress(self.sent, self.total)


def ingest_path(path: str | os.PathLike[str], options: Options) -> Steps[IngestReport]:
    """The steps of `Client.ingest`."""
    root, is_folder = yield from work(partial(folder.locate, path))
    listing = yield from _list(root, is_folder, options)
    names, origin = [options.collection or ""], None
    if options.collection is None:
        names, origin = yield from work(partial(default_names, listing.folder))
    digests = [{"key": file.key, "sha256": file.sha256} for file in listing.files]
    plan = yield from fetch_one(
        queries.PLAN_INGEST, LONG_TIMEOUT, files=digests, collections=names, origin=origin, **options.write
    )
    tally = _Tally(IngestReport(0, 0, 0, 0, [], [], plan.collection, []))
    if not is_folder:
        # Neither the mappings beside it nor the rest of the collection are in question.
        plan = replace(plan, missing=[], skipped=[one for one in plan.skipped if one.key == as_text(root.name)])
    in_git = (yield from _origins(listing.folder, tally)) if plan.uploads or plan.awaiting_commit else {}
    plan = _with_newly_committed(plan, in_git)
    tally.add((yield from work(partial(_found, listing, plan, options.prune))))
    gone = yield from work(partial(listing.surely_gone, plan.missing))
    uploads = _uploads(listing, plan, gone, in_git)
    history = f"{plan.collection} commits"
    write = {**options.write, "space": plan.space}
    new_commits = (yield from _new_commits(root, history, write, tally)) if options.git_history else []
    if options.dry_run:
        retired = len(gone) if options.prune else sum("renamedFrom" in one.history for one in uploads)
        tally.add(Counts(added=len(plan.added) + len(new_commits), updated=len(plan.updated), retired=retired))
        return _finished(tally.report, is_folder)

    tally.progress, tally.total = options.progress, len(uploads) + len(new_commits)
    tally.add(Counts(), 0)
    target = {"collection": plan.collection, "origin": origin, "missing": gone[:MAX_MISSING] if plan.added else None}
    yield from upload(uploads, write | target, tally.add)
    if options.prune:
        emptied = {problem.key for problem in tally.report.skipped}.intersection(plan.updated)
        yield from _retire([*gone, *emptied], plan, tally)
    yield from _add_commits(new_commits, history, write, tally)
    return _finished(tally.report, is_folder)


def _list(root: Path, is_folder: bool, options: Options) -> Steps[folder.Listing]:
    if options.prune and not is_folder:
        raise InvalidInput(f"prune needs a folder: with the one file {root.name!r} it would retire all others.")
    if options.git_history and not is_folder:
        raise InvalidInput(f"Git history needs a folder, and {root.name!r} is a file.")
    suffixes = yield from fetch(queries.FILE_TYPES)
    listing = yield from work(partial(folder.scan, root, is_folder, suffixes, options.ignore))
    if options.prune and not any(file.key.lower().endswith(tuple(suffixes)) for file in listing.files):
        raise InvalidInput(
            f"{root} has no readable file of a supported type that is not ignored, so prune would retire "
            "the whole collection. Check the path, and that its drive is mounted."
        )
    return listing


def _found(listing: folder.Listing, plan: Plan, prune: bool) -> Counts:
    """What is settled before anything is uploaded. Nobody needs to be told of hidden files."""
    ignored = [Problem(key, why) for key, why in listing.ignored.items() if not key.rpartition("/")[2].startswith(".")]
    return Counts(
        unchanged=len(plan.unchanged),
        failed=listing.failed,
        skipped=listing.skipped + ignored + plan.skipped,
        warnings=[Problem(key, STILL_STORED) for key in listing.still_ignored(plan.missing if prune else [])],
    )


def _origins(within: Path, tally: _Tally) -> Steps[dict[str, Origin]]:
    try:
        return (yield from work(partial(origins, within)))
    except InvalidInput as error:
        tally.add(Counts(warnings=[Problem(".", f"The dates and authors of commits were not read. {error}")]))
        return {}


def _with_newly_committed(plan: Plan, in_git: dict[str, Origin]) -> Plan:
    """A record that was stored before its first commit is sent again, for that commit's date and author."""
    keys = [key for key in plan.awaiting_commit if key in in_git and in_git[key].at]
    return replace(
        plan,
        unchanged=list(set(plan.unchanged).difference(keys)),
        updated=plan.updated + keys,
        uploads=plan.uploads + [PlannedUpload(key, [], None) for key in keys],
    )


def _uploads(listing: folder.Listing, plan: Plan, gone: list[str], in_git: dict[str, Origin]) -> list[Upload]:
    files, added, unclaimed = {file.key: file for file in listing.files}, set(plan.added), set(gone)
    by_content = {one.key: one.renamed_from for one in plan.uploads if one.renamed_from in unclaimed}
    unclaimed.difference_update(by_content.values())
    uploads = []
    for one in plan.uploads:
        history = {"renamedFrom": by_content.get(one.key)}
        if first := in_git.get(one.key):
            history |= {"committedAt": first.at.isoformat() if first.at else None, "committedBy": first.author}
            if one.key in added and one.key not in by_content:
                history["renamedFrom"] = former = next(filter(unclaimed.__contains__, first.former_paths), None)
                unclaimed.discard(former)
        known = {name: value for name, value in history.items() if value}
        uploads.append(Upload(files[one.key], tuple(files[key] for key in one.companions), known))
    return uploads


def _retire(keys: list[str], plan: Plan, tally: _Tally) -> Steps[None]:
    where = {"collection": plan.collection, "space": plan.space}
    for start in range(0, len(keys), KEYS_AT_ONCE):
        some = keys[start : start + KEYS_AT_ONCE]
        tally.add((yield from fetch_one(queries.RETIRE_SOURCES, LONG_TIMEOUT, keys=some, **where)))


def _new_commits(root: Path, history: str, write: dict[str, Any], tally: _Tally) -> Steps[list[dict[str, Any]]]:
    stream, new = commits(root), []
    while some := (yield from work(lambda: list(islice(stream, KEYS_AT_ONCE)))):
        asked = {"keys": [commit["key"] for commit in some], "space": write["space"], "force": write["force"]}
        wanted = set((yield from fetch(queries.NEW_KEYS, collection=history, **asked)))
        new += [checked for one in some if one["key"] in wanted and (checked := message(one["key"], one))]
        tally.add(Counts(unchanged=len(some) - len(wanted)))
    return new


def _add_commits(new: list[dict[str, Any]], history: str, write: dict[str, Any], tally: _Tally) -> Steps[None]:
    where = {"key": history, "space": write["space"], "trust": write["trust"]}
    for batch in batches((commit, len(commit["text"])) for commit in new):
        tally.add((yield from fetch_one(queries.ADD_CONVERSATION, LONG_TIMEOUT, messages=batch, **where)), len(batch))


def _finished(report: IngestReport, is_folder: bool) -> IngestReport:
    """Batches end in any order. A file that was asked for by name, and is not stored, is a failure."""
    failed, skipped = (report.failed, report.skipped) if is_folder else (report.failed + report.skipped, [])
    by_key = partial(sorted, key=lambda problem: problem.key)
    return replace(report, failed=by_key(failed), skipped=by_key(skipped), warnings=by_key(report.warnings))
