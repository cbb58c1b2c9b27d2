"""The methods that write many sources."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tenure.sdk import arguments as take
from tenure.sdk import queries
from tenure.sdk.batches import batches, plus, timeout_for
from tenure.sdk.documents import document, message
from tenure.sdk.exchange import fetch_one
from tenure.sdk.ingest import Options, ingest_path
from tenure.sdk.json_values import encode
from tenure.sdk.llama_documents import Node, from_nodes, is_node
from tenure.sdk.operation import Operation, Steps
from tenure.sdk.results import IngestReport, Problem

NO_TEXT = "It has no text."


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
        ignore: take.Strings | None = None,
        git_history: bool = False,
        force: bool = False,
        trust: str | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> Steps[IngestReport]:
        """Bring memory up to date with a folder or one file. Only new and changed files are uploaded.

        `prune` retires the collection's sources whose files are gone. `dry_run` only reports.
        `ignore` holds patterns as in a .gitignore. `git_history` also stores the folder's commits, as a conversation.
        `force` also takes the files that were forgotten, which are otherwise skipped.
        `progress(done, total)` is told how many of the files and commits to upload have been sent.
        """
        write, patterns = {**take.write(space, trust), "force": force or None}, take.listed(ignore) or []
        return ingest_path(path, Options(collection, write, patterns, prune, dry_run, git_history, progress))

    @Operation
    def add_documents(
        self,
        documents: Iterable[Mapping[str, Any] | Node],
        *,
        collection: str | None = None,
        space: str | None = None,
        trust: str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[IngestReport]:
        """Add or update documents: dicts with "key", "text" and any of "title", "at", "url", "metadata".

        LlamaIndex's documents and nodes are taken too. Those of one file become one source, so give them in one call.
        """
        given = [documents] if is_node(documents) else take.listed(documents) or []
        dicts = {f"documents[{index}]": one for index, one in enumerate(given) if not is_node(one)}
        checked = [(place, document(place, one)) for place, one in dicts.items()]
        joined = from_nodes([one for one in given if is_node(one)])
        checked += [(one["key"], one) for one in joined if one["text"]]
        sized = [(one, len(encode(place, one))) for place, one in checked]
        skipped = [Problem(one["key"], NO_TEXT) for one in joined if not one["text"]]
        report = IngestReport(0, 0, 0, 0, [], skipped, collection, [])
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
                skipped.append(Problem(given.get("key") or place, NO_TEXT))
        report = IngestReport(0, 0, 0, 0, [], skipped, key, [])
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
    for number, batch in enumerate(batches((one, one[1]) for one in sized)):
        # The same input splits the same way, so a repeat under the caller's key repeats each batch's.
        batch_key = f"{key}#{number}" if key and number else key
        sent = {argument: [item for item, _ in batch], "idempotency_key": batch_key, **shared}
        timeout = timeout_for(sum(size for _, size in batch))
        report = plus(report, (yield from fetch_one(mutation, timeout, **sent)))
    return report
