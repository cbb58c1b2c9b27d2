"""When a decision was proposed, taken and ended."""

import re
from dataclasses import dataclass
from datetime import datetime

from tenure.ingest.decision_records.identity import stem_of
from tenure.ingest.decision_records.parts import Role
from tenure.ingest.decision_records.status import ENDED, Step, current, read_steps
from tenure.ingest.document import Document
from tenure.ingest.formats.dates import find_date, find_dates
from tenure.ingest.formats.markup import plain
from tenure.ontology.vocabulary import DecisionStatus

_RESOLVED = re.compile(
    r"resolution|(?:date )?(?:decided|accepted|approved|resolved)(?: on| at| date)?"
    r"|(?:decision|resolution|approval|acceptance) date|date of (?:decision|approval)"
)
_REFUSED = re.compile(r"(?:date )?(?:rejected|withdrawn)(?: on| at| date)?")
_ENDED = re.compile(r"(?:date )?(?:super[sc]eded|deprecated|retired)(?: on| at| date)?")
_WRITTEN = re.compile(r"(?:start |creation )?date|datum|fecha|(?:date )?(?:created|proposed)(?: on| at)?")
_LOG_LENGTH = 4000


@dataclass(frozen=True)
class Dates:
    at: datetime | None
    proposed_at: datetime | None
    ended_at: datetime | None
    warnings: tuple[str, ...]


def read_dates(
    key: str, document: Document, fields: dict[str, str], stated: dict[Role, str], status: DecisionStatus
) -> Dates:
    def named(pattern: re.Pattern[str]) -> list[str]:
        return [value for name, value in fields.items() if pattern.fullmatch(name) and value]

    written = [*named(_WRITTEN), *filter(None, [stated.get(Role.DATE, "")[:_LOG_LENGTH]])]
    logs = [stated.get(role, "")[:_LOG_LENGTH] for role in (Role.STATUS, Role.STATUS_LOG, Role.HISTORY)]
    steps = [step for text in (*logs, *written) for step in read_steps(text)]
    verdict = DecisionStatus.ACCEPTED if status in ENDED else status
    resolutions = named(_RESOLVED)
    if verdict in (DecisionStatus.REJECTED, DecisionStatus.WITHDRAWN):
        resolutions = [*named(_REFUSED), *(value for name, value in fields.items() if name.startswith("resol"))] or (
            resolutions
        )
    resolved = _first(resolutions) or (None if verdict is DecisionStatus.PROPOSED else _earliest(steps, verdict))
    proposed = _earliest(steps, DecisionStatus.PROPOSED)
    # A change log begins when the record does.
    logged = min((date.at for date in find_dates(logs[2]) if date.at), default=None)
    ended = (_first(named(_ENDED)) or _earliest(steps, *ENDED)) if status in ENDED else None
    own = (document.at, _first(written), find_date(stem_of(key)[:10]), proposed, logged if logged != ended else None)
    at = resolved or next(filter(None, own), None)
    warnings = [warning for text in (*resolutions, logs[0]) for warning in _doubts(text)]
    warnings += [warning for text in written[:1] for warning in _doubts(text, expected=True)]
    return Dates(at, proposed, ended, tuple(dict.fromkeys(warnings)))


def _first(values: list[str]) -> datetime | None:
    return next(filter(None, map(find_date, values)), None)


def _earliest(steps: list[Step], *statuses: DecisionStatus) -> datetime | None:
    return min((step.at for step in steps if step.at and step.status in statuses), default=None)


def _doubts(text: str, expected: bool = False) -> list[str]:
    text = plain(current(text))
    dates = list(find_dates(text))
    if expected and not dates and re.search(r"\d", text):
        return [f"The date {text[:60]!r} is not understood, so it is not used. Write it as YYYY-MM-DD."]
    unread = [text[date.start : date.end] for date in dates if date.at is None]
    return [f"The date {one!r} {_fault(one)}, so it is not used. Write it as YYYY-MM-DD." for one in unread]


def _fault(written: str) -> str:
    either_way = re.match(r"(?:0?[1-9]|1[0-2])[-/](?:0?[1-9]|1[0-2])[-/]", written)
    return "can be read with the day or the month first" if either_way else "is in no calendar"
