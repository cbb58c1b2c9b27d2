"""A record's series and number ("ADR 15"), from its header, its title or its file name."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tenure.ingest.document import Document
from tenure.ingest.formats.markup import plain, words

#: ADR 7, RFC-12, ACME-ADR-Data-0007, and the enhancement proposals: PEP 8, KIP-500.
SERIES = (
    r"(?:[A-Za-z]{1,12}[-_]){0,2}(?i:m?adr|rfc|rfd)(?:[-_][A-Za-z]{1,12}){0,2}?"
    r"|(?i:pep)|[A-Z]?DR|AD|DEC|[A-Z][EI]P"
)
#: Some houses count from 1 each year: 2026-013.
NUMBER = r"(?:(?:19|20)\d\d-0?\d{2,3}(?![-./]\d)|\d{1,6})(?!\d|[-./]\d\d?[-./]\d|\.\d|[a-zA-Z])"
_PREFIX = re.compile(
    rf"[\[(]?(?:(?P<series>{SERIES})|(?P<word>(?i:(?:architect\w+[-_ ])?decision(?:[-_ ]record)?)))?"
    rf"[-_ #:]{{0,3}}(?P<number>{NUMBER})(?P<mark>[\])]? ?[-–—.:|_](?!\d)|[\])]|$)?[-–—.:|_ ]*"
)
#: A house's own prefix: TD-004. Tickets and standards are named so too, so it is no sign of a decision.
HOUSE_SERIES = r"[A-Z]{2,8}(?:-[A-Z]{2,8})?"
_HOUSE_PREFIX = re.compile(
    rf"\[?(?P<series>{HOUSE_SERIES})-(?P<number>{NUMBER})(?P<mark>\]| ?[-–—.:|_] |$)?[-–—.:|_ ]*"
)
_DATE_PREFIX = re.compile(r"[12]\d{3}-?\d\d-?\d\d[-_ ]+")
_KIND_PREFIX = re.compile(r"(?i:adr|(?:architect\w+ )?decision(?: record)?) ?(?::| [-–—]) +")
_SUFFIX = re.compile(r"\.(?:md|markdown|mdown|mkd|mdx|rst|rest|txt|text|x?html?|adoc|docx|pdf)\Z", re.IGNORECASE)
_STANDS_FOR_FOLDER = frozenset({"readme", "index", "_index"})
_PART_OF_FOLDER = frozenset({"adr", "decision", "record", "proposal", "rfc"})


@dataclass(frozen=True)
class Identity:
    series: str | None = None
    number: int | None = None
    #: The number has a header of its own ("PEP: 8"), as in a formal proposal process.
    in_header: bool = False
    #: A number that begins with its year, as it is written. `number` then holds both parts.
    yearly: str | None = None

    @property
    def is_of_decisions(self) -> bool:
        """Whether the series is one that only decisions and proposals have."""
        return bool(self.series and (re.fullmatch(SERIES, self.series) or self.in_header))

    @property
    def label(self) -> str | None:
        if self.number is None:
            return None
        series = self.series or "ADR"
        return f"{series.upper() if series.islower() else series} {self.yearly or self.number}"


def identify(key: str, document: Document) -> Identity:
    for written, value in document.fields.items():
        name = written.removesuffix(" number").upper()
        if (
            value.isdecimal()
            and len(value) <= 6
            and re.fullmatch(SERIES, name)
            and name not in ("AD", "DEC", "ZIP", "VIP")
        ):
            return Identity(name, int(value), in_header=True)
    stated = [plain(document.fields.get(name, "")) for name in ("id", "adr", "adr id", "number", "adr number")]
    found = [numbered(text)[0] for text in (*stated, document.title or "", document.headline or "")]
    found.insert(0, numbered(stem_of(key), certain=True)[0])
    found = [identity for identity in found if identity.number is not None]
    if not found:
        return Identity()
    named = [one for one in found if one.is_of_decisions]
    named += [one for one in found if one.series and one.number == found[0].number]
    return named[0] if named else replace(found[0], series=_folder_series(key))


def numbered(text: str, certain: bool = False) -> tuple[Identity, str]:
    """The number that `text` begins with, and the rest. In a title, "12 factor apps" has none."""
    match = _PREFIX.match(text)
    house = None if match else _HOUSE_PREFIX.match(text)
    if house and (certain or house["mark"] is not None or house["number"].startswith("0")):
        return _identity(house), text[house.end() :]
    if match is None or _DATE_PREFIX.match(text):
        return Identity(), text
    labelled = match["series"] or match["word"] or match["number"].startswith("0")
    # "3-tier design" has none either.
    marked = match["mark"] is not None and (match["mark"] != "-" or match[0].endswith(" "))
    is_year = not labelled and re.fullmatch(r"(?:19|20)\d\d(?:-\d\d)?", match["number"]) and text[match.end() :]
    if is_year or not (labelled or marked or certain):
        return Identity(), text
    return _identity(match), text[match.end() :]


def _identity(match: re.Match[str]) -> Identity:
    year, _, number = match["number"].rpartition("-")
    return Identity(match["series"], int(year or 0) * 10_000 + int(number), yearly=match["number"] if year else None)


def without_number(title: str) -> str:
    rest = numbered(title)[1]
    prefix = _DATE_PREFIX.match(rest) or _KIND_PREFIX.match(rest)
    return rest[prefix.end() :] if prefix else rest


def stem_of(key: str) -> str:
    """The file's name without its suffix, or the name of the folder that a README stands for."""
    path = PurePosixPath(key)
    stem = _SUFFIX.sub("", path.name)
    if stem.lower() in _STANDS_FOR_FOLDER and path.parent.name.strip("."):
        return path.parent.name
    if stem.lower() in _PART_OF_FOLDER and numbered(path.parent.name, certain=True)[0].number is not None:
        return path.parent.name
    return stem


def location_of(key: str) -> str:
    """The path without a suffix, or that of the folder that the file stands for. Links often give only this."""
    return str(PurePosixPath(key).parent) if stands_for_folder(key) else _SUFFIX.sub("", key)


def stands_for_folder(key: str) -> bool:
    return stem_of(key) != _SUFFIX.sub("", PurePosixPath(key).name)


def names_a_file(path: str) -> bool:
    return _SUFFIX.search(path) is not None


def _folder_series(key: str) -> str | None:
    names = (words(folder).removesuffix("s") for folder in reversed(PurePosixPath(key).parts[:-1]))
    return next((name for name in names if name in ("adr", "rfc", "rfd", "kep")), None)
