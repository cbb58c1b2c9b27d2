"""Prints the quality table. It exits with 1 if a figure that must be reached is not."""

import argparse
import asyncio
import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from benchmarks.quality.currency import shown_as_current
from benchmarks.quality.suites import SUITES, Question
from benchmarks.quality.variants import ABLATIONS, BASELINES
from benchmarks.servers import running, serving
from tenure import Client
from tenure.memory.access import view_for
from tenure.ontology.grants import Agent
from tenure.runtime.neo4j_server import Endpoint
from tenure.server.assembly import load_models, open_memory
from tenure.server.settings import Settings

log = logging.getLogger("benchmarks")

MUST_REACH = {"LoCoMo": 0.83, "2Wiki": 0.97, "HotpotQA": 0.95, "MuSiQue": 0.73, "Decisions": 0.85}
Row = dict[str, float]


def _means(scores: Iterable[tuple[Question, float]]) -> Row:
    by_suite = defaultdict(list)
    for question, score in scores:
        by_suite[question.suite].append(score)
    return {suite: fmean(values) for suite, values in by_suite.items()}


async def _variants(endpoint: Endpoint, questions: list[Question]) -> dict[str, Row]:
    settings, reader, rows = Settings.read(), Agent(id="", name="", read=("*",)), {}
    async with open_memory(settings, endpoint, load_models(settings)) as memory:
        views = {space: await view_for(memory, reader, [space]) for space in {one.space for one in questions}}
        for name, variant in (BASELINES | ABLATIONS).items():
            log.info("Measuring %s", name)
            scores: list[tuple[Question, float]] = []
            # Two at a time, so that this process and Neo4j both have work.
            for start in range(0, len(questions), 2):
                some = questions[start : start + 2]
                packed = await asyncio.gather(
                    *(variant(memory, views[one.space], one.text, one.budget) for one in some)
                )
                scores += [(one, one.score(its.prompt, its.items)) for one, its in zip(some, packed, strict=True)]
            rows[name] = _means(scores)
    return rows


def _measure(data: Path, store: Path, suites: list[str], *, variants: bool) -> tuple[dict[str, Row], list[str]]:
    with running(store, Settings.read().cache) as endpoint, serving(endpoint) as (url, token):
        with Client(url, token=token) as mem:
            questions = []
            for suite in suites:
                log.info("Storing %s", suite)
                questions += SUITES[suite](mem, data)
            log.info("Asking %d questions", len(questions))
            answers = [(one, mem.context(one.text, one.budget, spaces=[one.space])) for one in questions]
        scores = [(one, one.score(context.prompt, context.items)) for one, context in answers]
        rows = {"Tenure": _means(scores), "Tenure, held-out part": _means(pair for pair in scores if pair[0].held_out)}
        log.info("%s", rows)
        wrong = [key for one, context in answers for key in shown_as_current(data, one.space, context)]
        return rows | (asyncio.run(_variants(endpoint, questions)) if variants else {}), wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with locomo/, multihop/ and decisions/")
    parser.add_argument("--store", type=Path, help="keep the store in this folder, and reuse it if it is there")
    parser.add_argument("--suite", action="append", choices=SUITES, help="only this one; may be repeated")
    parser.add_argument("--no-variants", action="store_true", help="leave out the baselines and ablations")
    given = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    suites = given.suite or list(SUITES)
    with tempfile.TemporaryDirectory(prefix="tenure-quality-") as scratch:
        rows, wrong = _measure(given.data, given.store or Path(scratch), suites, variants=not given.no_variants)

    print(f"| | {' | '.join(suites)} |\n|---|{'---|' * len(suites)}")
    for name, row in ({"Must reach": MUST_REACH} | rows).items():
        print(f"| {name} | {' | '.join(f'{row[suite]:.3f}' if suite in row else '' for suite in suites)} |")
    missed = [suite for suite in suites if rows["Tenure"][suite] < MUST_REACH[suite]]
    print(f"\nMissed: {', '.join(missed) or 'none'}")
    if "Decisions" in suites:
        print(f"Ended or rejected decisions shown as current: {', '.join(wrong) or 'none'}")
    return int(bool(missed or wrong))


if __name__ == "__main__":
    raise SystemExit(main())
