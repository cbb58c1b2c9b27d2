"""Runs in the peers' environment. Reads one job from standard input, and loads a store or times a search."""

import json
import logging
import os
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from benchmarks.speed import passages
from benchmarks.speed.timing import Tasks, measure
from tenure.models.embedder import OnnxEmbedder


def main() -> None:
    # Before Graphiti is imported: it would report usage, and take settings from any .env file above it.
    os.environ.update(GRAPHITI_TELEMETRY_ENABLED="false", PYTHON_DOTENV_DISABLED="1")
    # Printing the driver's notices about unused properties would count against Graphiti's time.
    logging.getLogger("neo4j.notifications").setLevel(logging.ERROR)
    job = json.load(sys.stdin)
    embedder = OnnxEmbedder(Path(job["model"]))
    if embedder.fingerprint != job["fingerprint"]:
        sys.exit(f"The model in {job['model']} is not the one that Tenure loaded.")
    from benchmarks.speed.graphiti_search import GraphitiSearch
    from benchmarks.speed.hybrid_search import HybridSearch

    peer = (GraphitiSearch if job["peer"] == "graphiti" else HybridSearch)(job["uri"], tuple(job["auth"]), embedder)
    with closing(peer):
        if "tasks" in job:
            [timing] = measure({job["peer"]: peer.search}, Tasks(**job["tasks"]), peer.seconds).values()
            print(json.dumps(asdict(timing)))
        else:
            peer.load(passages.batches(Path(job["corpus"]), job["start"], job["stop"]))


if __name__ == "__main__":
    main()
