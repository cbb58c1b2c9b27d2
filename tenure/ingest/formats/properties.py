"""What a file's own metadata says of it, without what programs and templates fill in by themselves."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tenure.ingest.formats.markup import people, words

_NO_TITLE = re.compile(
    r"\(?(?:untitled(?: \w+)?|anonymous|unspecified|no title|title|(?:word )?document ?\d*|slide \d+"
    r"|(?:powerpoint |pptxgenjs )?presentation ?\d*|microsoft \w+ - .*|.*\.(?:docx?|pptx?|pdf|dvi|tex|indd|html?))\)?",
    re.IGNORECASE,
)
_NO_AUTHOR = re.compile(
    r"|anonymous|un(?:known|named| named|specified)|(?:microsoft |office |windows )*user|admin(?:istrator)?|author"
    r"|owner|python \w+|apache poi|pptxgenjs|openpyxl|microsoft(?: \w+)?"
)
_SURNAME_FIRST = re.compile(r"([\w'’-]+), ([\w'’-]+(?: \w\.?)?)")
# The blank documents of python-docx, python-pptx and Office, and the date that reproducible builds write.
_TEMPLATE_MINUTES = frozenset(
    ("2013-12-23 23:15", "2013-01-27 09:14", "2013-01-27 09:15", "2006-08-16 00:00", "2000-01-01 00:00")
)
# Clocks that were never set start in 1601, 1904, 1970 or 1980.
_EARLIEST = datetime(1985, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Properties:
    title: str | None = None
    authors: tuple[str, ...] = ()
    at: datetime | None = None


def believable(title: str, authors: Iterable[str], created: datetime | None, modified: datetime | None) -> Properties:
    title = " ".join(title.split())
    names = (name for entry in authors for part in entry.split(";") for name in _names(part.strip()))
    created, modified = _plausible(created), _plausible(modified)
    # A copy inherits the day on which its template was created.
    inherited = created and modified and modified - created > timedelta(days=365)
    return Properties(
        title=None if not title or _NO_TITLE.fullmatch(title) else title,
        authors=tuple(dict.fromkeys(name for name in names if not _NO_AUTHOR.fullmatch(words(name)))),
        at=modified if inherited else created or modified,
    )


def _names(entry: str) -> tuple[str, ...]:
    turned = _SURNAME_FIRST.fullmatch(entry)
    return people(f"{turned[2]} {turned[1]}" if turned and turned[2] not in ("Inc", "Ltd", "LLC") else entry)


def _plausible(at: datetime | None) -> datetime | None:
    if at is None or not _EARLIEST <= at <= datetime.now(UTC) + timedelta(days=1):
        return None
    return None if f"{at:%Y-%m-%d %H:%M}" in _TEMPLATE_MINUTES else at
