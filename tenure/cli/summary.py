"""The closing lines of an ingest."""

from collections.abc import Iterator, Sequence

from tenure.cli.output import note, say
from tenure.sdk.results import IngestReport, Problem

NAMES_SHOWN = 3
SKIP_LINES = 12
WARNING_LINES = 40


def summarise(report: IngestReport, dry_run: bool, known: IngestReport | None = None) -> None:
    """Problems go to stderr and the counts to stdout. Those of the `known` report have been told already."""
    told = {*known.skipped, *known.warnings, *known.failed} if known else set()
    skipped, warnings, failed = (
        [problem for problem in problems if problem not in told]
        for problems in (report.skipped, report.warnings, report.failed)
    )
    for line in (*_grouped("Skipped", skipped, SKIP_LINES), *_grouped("Warning on", warnings, WARNING_LINES)):
        note(line)
    for problem in failed:
        note(f"Failed {problem.key}: {_reason(problem)}")
    say(
        f"{report.collection}: {report.added} added, {report.updated} updated, {report.unchanged} unchanged, "
        f"{report.retired} retired, {len(report.skipped)} skipped, {len(report.failed)} failed"
        + (f", {len(report.warnings)} warning{'s' * (len(report.warnings) > 1)}" if report.warnings else "")
        + (" (a dry run: nothing was changed)" if dry_run else "")
    )


def _reason(problem: Problem) -> str:
    """Without the key that it may begin with, which the line names already."""
    named = problem.reason.startswith(f"{problem.key} ")
    return f"It{problem.reason.removeprefix(problem.key)}" if named else problem.reason


def _grouped(verb: str, problems: Sequence[Problem], limit: int) -> Iterator[str]:
    """A line for each reason, the most common first."""
    groups: dict[str, list[str]] = {}
    for problem in problems:
        groups.setdefault(_reason(problem), []).append(problem.key)
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    for reason, keys in ranked[:limit]:
        more = f" and {len(keys) - NAMES_SHOWN:,} more" if len(keys) > NAMES_SHOWN else ""
        yield f"{verb} {', '.join(keys[:NAMES_SHOWN])}{more}: {reason}"
    if rest := sum(len(keys) for _, keys in ranked[limit:]):
        yield f"{verb} {rest:,} more, which --json lists."
