"""From the lines on a PDF's pages to its paragraphs. A PDF itself knows only where each character stands."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

#: PDFium's mark for a hyphen at the end of a line. It has joined the two lines.
BROKEN = "\ufffe"
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w+){BROKEN}(?=(\w*))")
_OWN_LINE = re.compile(r"[-–•▪●◦*] |\d{1,3}[.)] |[A-Z][\w ]{0,20}: ")
_PAGE_NUMBER = re.compile(r"[-–— ]*(?:page |p\. ?)?(?:\d{1,5}|[ivx]{1,6})(?: ?(?:of|/) ?\d{1,5})?[-–— ]*", re.I)
_COUNTED = re.compile(r"^\d{1,5}\b|\b\d{1,5}$|(?<=page )\d{1,5}|\b\d{1,5}(?= ?(?:of|/) ?\d)", re.IGNORECASE)
_MARGIN = 0.12
_LINES_IN_MARGIN = 3
_SHORTEST_FULL_LINE = 25


@dataclass(frozen=True)
class Line:
    """Positions are in points from the page's lower left. After a broken word, `last_y` is lower than `y`."""

    text: str
    left: float
    right: float
    y: float
    last_y: float
    size: float
    #: 0 at the foot of the page, 1 at its head.
    altitude: float


def whole_lines(pieces: Iterable[Line]) -> list[Line]:
    """PDFium ends a line at a raised character, such as a footnote's mark."""
    lines: list[Line] = []
    for piece in pieces:
        last = lines[-1] if lines else piece
        size, gap = max(last.size, piece.size), piece.left - last.right
        if lines and abs(last.last_y - piece.y) < size * 0.6 and -size < gap < size:
            longer = max(last, piece, key=lambda line: len(line.text))
            text = f"{last.text}{' ' * (gap > size / 8)}{piece.text}"
            lines[-1] = replace(last, text=text, right=piece.right, last_y=piece.last_y, size=longer.size)
        else:
            lines.append(piece)
    return lines


def body_size(pages: Sequence[Sequence[Line]]) -> float:
    sizes: Counter[float] = Counter()
    for line in (line for page in pages for line in page):
        sizes[line.size] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def without_running_lines(pages: Sequence[Sequence[Line]]) -> list[list[Line]]:
    """Drop page numbers, and keep a running header or footer only where it first appears."""
    largest = body_size(pages) * 1.1
    dropped: set[tuple[int, Line]] = set()
    repeats: dict[tuple[str, int, int], list[tuple[int, Line]]] = defaultdict(list)
    for number, page in enumerate(pages):
        for line in _in_margins(page):
            repeats[line.text, 0, round(line.y / 3)].append((number, line))
            # Only a number that keeps step with the pages may differ: rows of figures are not a header.
            for found in _COUNTED.finditer(line.text) if line.size <= largest else ():
                rest = f"{line.text[: found.start()]}\0{line.text[found.end() :]}"
                repeats[rest, int(found[0]) - number, round(line.y / 3)].append((number, line))
    # A header that names the chapter is on few pages, but its page number is in step with that of the others.
    in_step = Counter((step, y) for (text, step, y), same in repeats.items() if "\0" in text for _ in same)
    for (text, step, y), same in repeats.items():
        if (in_step[step, y] if "\0" in text else len({number for number, _ in same})) >= max(2, min(3, len(pages))):
            dropped.update(same if _PAGE_NUMBER.fullmatch(same[0][1].text) else same[1:])
    return [[line for line in page if (number, line) not in dropped] or [*page] for number, page in enumerate(pages)]


def _in_margins(page: Sequence[Line]) -> set[Line]:
    ordered = sorted(page, key=lambda line: line.y)
    foot = {line for line in ordered[:_LINES_IN_MARGIN] if line.altitude < _MARGIN}
    return foot | {line for line in ordered[-_LINES_IN_MARGIN:] if line.altitude > 1 - _MARGIN}


def paragraphs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    steps = sorted(step for above, line in pairwise(lines) if (step := above.last_y - line.y) > line.size / 2)
    usual = steps[len(steps) // 4] if steps else 0
    group: list[Line] = []
    for line in lines:
        if group and _parts(group[-1], line, usual):
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _parts(above: Line, line: Line, usual: float) -> bool:
    step = above.last_y - line.y
    ends = above.text[-1] in ".!?:。"
    if line.text[0].islower() and not ends:
        # The sentence goes on, if need be at the top of the next column.
        return step > 3 * line.size
    resized = abs(above.size - line.size) > 0.15 * line.size
    indented = ends and line.size / 2 < line.left - above.left < 4 * line.size
    return resized or indented or step < -line.size or step > min(1.3 * usual, 2.6 * line.size)


def joined(paragraph: Sequence[Line]) -> str:
    """A line that ended only because it was full runs on. Others, such as rows and labels, stay lines."""
    parts = [paragraph[0].text]
    for index, (above, line) in enumerate(pairwise(paragraph)):
        nearby = paragraph[max(index - 3, 0) : index + 4]
        edge = max(other.right for other in nearby if abs(other.left - above.left) <= 4 * above.size)
        next_word = len(line.text.partition(" ")[0]) * line.size * 0.6
        is_full = len(above.text) >= _SHORTEST_FULL_LINE and above.right + next_word + line.size > edge
        is_row = above.text[-1].isdigit() and line.text[-1].isdigit()
        goes_on = line.text[0].islower() and above.right - above.left > (edge - above.left) / 2
        runs_on = not is_row and (goes_on or (is_full and not _OWN_LINE.match(line.text)))
        parts += " " if runs_on else "\n", line.text
    return "".join(parts)


def vocabulary(pages: Sequence[Sequence[Line]]) -> frozenset[str]:
    text = " ".join(line.text for page in pages for line in page).casefold()
    return frozenset(word for word in re.findall(rf"[\w{BROKEN}]+(?:-\w+)?", text) if BROKEN not in word)


def mended(text: str, known: frozenset[str]) -> str:
    """A hyphen stays where the rest of the document shows that it belongs to the word."""

    def mend(broken: re.Match[str]) -> str:
        head, tail = broken[1].casefold(), broken[2].casefold()
        is_compound = f"{head}-{tail}" in known or (len(head) > 3 and head in known and tail in known)
        is_name = not broken[2][:1].islower() and not broken[1].isupper()
        return f"{broken[1]}-" if head + tail not in known and (is_compound or is_name) else broken[1]

    return _BROKEN_WORD.sub(mend, text).replace(BROKEN, "-") if BROKEN in text else text
