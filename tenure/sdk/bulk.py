"""The methods that write many sources."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tenure.sdk import arguments as take
from tenure.sdk import queries
from tenure.sdk.batches import batches, plus
from tenure.sdk.documents import document, message
from tenure.sdk.exchange import LONG_TIMEOUT, fetch_one
from tenure.sdk.ingest import ingest_path
from tenure.sdk.json_values import encode
from tenure.sdk.operation import Operation, Steps
from tenure.sdk.results import IngestReport, Problem


class BulkWrites:
    @Operation
    def ingest(
        self,
        path: str | os.PathLike[str],
        *,
        space: str | None = None,
        collection: str | None = None,
        prune: bool = False,
        dry_run: bool = False,
        force: bool = False,
        trust: str | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> Steps[IngestReport]:
        """Bring memory up to date with a folder or one file. Only new and changed files are uploaded.

        `prune` retires the collection's sources whose files are gone. `dry_run` only reports.
        `force` also takes the files that were forgotten, which are otherwise skipped.
        `progress(done, total)` is told how many of the files to upload have been sent.
        """
        write = {**take.write(space, trust), "force": force or None}
        return ingest_path(path, collection, write, prune, dry_run, progress)

    @Operation
    def add_documents(
        self,
        documents: Iterable[Mapping[str, Any]],
        *,
        collection: str | None = None,
        space: str | None = None,
        trust: str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[IngestReport]:
        """Add or update documents: dicts with "key", "text" and any of "title", "at", "url", "metadata"."""
        sized = []
        for index, given in enumerate(take.listed(documents) or []):
            checked = document(place := f"documents[{index}]", given)
            sized.append((checked, len(encode(place, checked))))
        report = IngestReport(0, 0, 0, 0, [], [], collection)
        shared = {"collection": collection, **take.write(space, trust)}
        return _in_batches(queries.ADD_DOCUMENTS, "documents", sized, shared, idempotency_key, report)

    @Operation
    def add_conversation(
        self,
        key: str,
        messages: Iterable[Mapping[str, Any]],
        *,
        space: str | None = None,
        trust: str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[IngestReport]:
        """Add messages to a conversation. One with a "key" is added or updated; one without is appended.

        A message is a dict with "text" and any of "key", "speaker", "at", "metadata", or a chat API's
        {"role", "content"}. Those with no text, such as pure tool calls, are listed in `skipped`.
        """
        sized, skipped = [], []
        for index, given in enumerate(take.listed(messages) or []):
            if checked := message(place := f"messages[{index}]", given):
                sized.append((checked, len(encode(place, checked))))
            else:
                skipped.append(Problem(given.get("key") or place, "It has no text."))
        report = IngestReport(0, 0, 0, 0, [], skipped, key)
        shared = {"key": key, **take.write(space, trust)}
        return _in_batches(queries.ADD_CONVERSATION, "messages", sized, shared, idempotency_key, report)


def _in_batches(
    mutation: queries.Mutation[queries.Counts],
    argument: str,
    sized: list[tuple[dict[str, Any], int]],
    shared: dict[str, Any],
    key: str | None,
    report: IngestReport,
) -> Steps[IngestReport]:
    for number, batch in enumerate(batches(sized)):
        # The same input splits the same way, so a repeat under the caller's key repeats each batch's.
        batch_key = f"{key}#{number}" if key and number else key
        sent = {argument: batch, "idempotency_key": batch_key, **shared}
        report = plus(report, (yield from fetch_one(mutation, LONG_TIMEOUT, **sent)))
    return report
