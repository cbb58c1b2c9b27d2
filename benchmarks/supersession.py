"""The `supersedes` pairs that the readers find in collections of decision records. Exits with 1 if one is wrong."""

import argparse
import json
from collections import Counter
from pathlib import Path

from tenure.errors import InvalidInput
from tenure.ingest.decision_records import Record, read_record, resolve_links
from tenure.ingest.formats import read_file
from tenure.ontology.vocabulary import DecisionStatus, Succession


def _read(folder: Path) -> tuple[dict[str, Record], list[str]]:
    """The records by key, and the keys of the other files."""
    records, others = {}, []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        key = path.relative_to(folder).as_posix()
        try:
            record = read_record(key, read_file(key, path.read_bytes()))
        except InvalidInput:
            record = None
        if record:
            records[key] = record
        else:
            others.append(key)
    return records, others


def _measure(collection: Path, verbose: bool) -> bool:
    records, others = _read(collection / "records")
    rows = [json.loads(line) for line in (collection / "gold.jsonl").read_text("utf-8").splitlines() if line.strip()]
    gold = {(row["old"], row["new"]) for row in rows if row["relation"] == Succession.SUPERSEDES}
    links = resolve_links({key: record.links for key, record in records.items()})
    found = {(link.old, link.new) for link in links if link.relation is Succession.SUPERSEDES}
    unknown = Counter(record.status_text for record in records.values() if record.status is DecisionStatus.UNKNOWN)
    print(
        f"{collection.name}: {len(records)} records, {len(others)} other files; of {len(gold)} pairs "
        f"{len(gold & found)} found, {len(gold - found)} missed, {len(found - gold)} invented"
    )
    for what, pairs in (("missed", gold - found), ("invented", found - gold)):
        for old, new in sorted(pairs):
            print(f"  {what}: {new} supersedes {old}")
    for status, count in unknown.most_common():
        print(f"  status not understood in {count}: {status!r}")
    if verbose:
        for key in others:
            print(f"  no record: {key}")
        for key, record in records.items():
            for warning in record.warnings:
                print(f"  {key}: {warning}")
    return gold == found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds decisions/NAME/{records/,gold.jsonl}")
    parser.add_argument("--verbose", action="store_true", help="also list warnings, and files that are no records")
    arguments = parser.parse_args()
    collections = sorted(gold.parent for gold in arguments.data.glob("decisions/*/gold.jsonl"))
    if not collections:
        parser.error(f"{arguments.data} has no decisions/NAME/gold.jsonl")
    results = [_measure(collection, arguments.verbose) for collection in collections]
    return int(not all(results))


if __name__ == "__main__":
    raise SystemExit(main())
