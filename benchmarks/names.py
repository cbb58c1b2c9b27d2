"""Pairwise precision and recall of the entities that `add_entity` ends up with. Exits with 1 if a target is missed."""

import argparse
import csv
import tempfile
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import comb
from pathlib import Path

from benchmarks.servers import running, serving
from tenure import Client
from tenure.server.settings import Settings

PRECISION, RECALL, RECALL_WITH_REVIEW = 0.99, 0.65, 0.85


def _pairs(labels: Iterable[Hashable]) -> int:
    return sum(comb(count, 2) for count in Counter(labels).values())


def _score(mem: Client, rows: Sequence[dict[str, str]]) -> tuple[float, float]:
    found = [mem.entities("Organization", row["name"])[0].id for row in rows]
    truth = [row["entity_id"] for row in rows]
    right = _pairs(zip(found, truth, strict=True))
    return right / _pairs(found), right / _pairs(truth)


def _measure(mem: Client, rows: Sequence[dict[str, str]]) -> bool:
    for row in rows:
        mem.add_entity("Organization", row["name"])
    precision, recall = _score(mem, rows)
    truth = {" ".join(row["name"].split()): row["entity_id"] for row in rows}
    waiting = mem.matches()
    right = [match for match in waiting if truth[match.entity.name] == truth[match.into.name]]
    for match in right:
        mem.merge(match.entity, match.into)
    _, reviewed = _score(mem, rows)
    print(f"Automatic merges: precision {precision:.3f}, recall {recall:.3f}")
    print(f"With the {len(right)} right ones of {len(waiting)} review entries accepted: recall {reviewed:.3f}")
    return precision >= PRECISION and recall >= RECALL and reviewed >= RECALL_WITH_REVIEW


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds names/")
    with (parser.parse_args().data / "names/applicants.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    with (
        tempfile.TemporaryDirectory(prefix="tenure-names-") as store,
        running(Path(store), Settings.read().cache) as endpoint,
        serving(endpoint) as (url, token),
        Client(url, token=token) as mem,
    ):
        return int(not _measure(mem, rows))


if __name__ == "__main__":
    raise SystemExit(main())
