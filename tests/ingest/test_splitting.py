from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.errors import InvalidInput
from tenure.ingest.formats import read_text
from tenure.ingest.splitting import sentences, split


def count_words(text):
    return len(text.split())


def passages(text, size=count_words, limit=10):
    return [text[part.start : part.end] for part in split(read_text(text, None), size, limit)]


def squeezed(text):
    return "".join(text.split())


SIZES = [len, count_words, lambda text: len(text) // 4 + 2, lambda text: len(text) ** 2 // 9]
FRAGMENTS = [
    "word ",
    "Stop. ",
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    "\n# Head\n",
    "\n- ",
    "。",
    "記録",
    "```",
    "---\n",
]
TEXTS = st.lists(st.sampled_from([*FRAGMENTS, "x" * 70]) | st.text(max_size=6), max_size=60).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(TEXTS, st.sampled_from(SIZES), st.integers(3, 60))
def test_passages_fit_and_cover_the_body_once(text, size, limit):
    document = read_text(text, None)
    parts = split(document, size, limit)
    texts = [text[part.start : part.end] for part in parts]
    assert all(piece and piece == piece.strip() and size(piece) <= limit for piece in texts)
    assert all(before.end <= after.start for before, after in pairwise(parts))
    assert squeezed("".join(texts)) == squeezed("".join(text[s.start : s.end] for s in document.sections))
    if not document.outline and not document.headline and not document.metadata and "#" not in text:
        assert squeezed("".join(texts)).lstrip("\ufeff") == squeezed(text).lstrip("\ufeff")


def test_a_text_that_fits_is_one_passage():
    assert passages(" One.\r\n\r\nTwo.\n") == ["One.\r\n\r\nTwo."]


def test_a_heading_alone_is_a_passage():
    assert passages("# Call the auditor\n") == ["# Call the auditor"]


def test_paragraphs_are_packed_whole_and_within_their_section():
    text = "## A\n\na b c.\n\nD e f.\n\nG h i. J k l.\n\n## B\n\nm"
    assert passages(text) == ["a b c.\n\nD e f.", "G h i. J k l.", "m"]
    assert [part.headings for part in split(read_text(text, None), count_words, 10)] == [
        ("A",),
        ("A",),
        ("B",),
    ]


def test_a_long_paragraph_is_cut_between_sentences():
    assert passages("A b c d e f g. H i j k l m.") == ["A b c d e f g.", "H i j k l m."]


def test_a_tiny_tail_is_evened_out():
    assert sorted(map(count_words, passages("w " * 21))) == [5, 6, 10]


@pytest.mark.parametrize("text", ["x" * 50_000, "記録" * 25_000, "e\u0301" * 25_000], ids=["word", "cjk", "accents"])
def test_text_without_spaces_is_cut_with_linear_work(text):
    measured = []

    def size(piece):
        measured.append(len(piece))
        return len(piece)

    pieces = passages(text, size, 200)
    assert "".join(pieces) == text
    assert all(50 <= len(piece) <= 200 and piece[0] != "\u0301" for piece in pieces)
    assert sum(measured) <= 6 * len(text)


def test_a_limit_that_holds_nothing_is_refused():
    with pytest.raises(InvalidInput, match="limit of 0"):
        passages("abc", len, 0)


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Okoye uses v1.2, e.g. on\nstaging.", ' "Why?"', " Nobody knows."],
        ["決定した。", "「本当？」", "はい"],
        ["Steps:", "\n1. Drain it", "\n2. Stop it", "\n- check"],
        ["Use plan B.", "\n\nthen wait"],
    ],
)
def test_sentences(expected):
    text = "".join(expected)
    assert [text[start:end] for start, end in sentences(text)] == [piece.strip() for piece in expected]
