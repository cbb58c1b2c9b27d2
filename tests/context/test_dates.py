import pytest

from tenure.context.dates import named_period
from tenure.ontology.times import day, parse

TODAY = parse("2026-03-11T15:00")


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("what broke on 2025-02-03T10:00?", "2025-02-03", "2025-02-04"),
        ("the call of 3rd February, 2025", "2025-02-03", "2025-02-04"),
        ("on Feb 3, 2025", "2025-02-03", "2025-02-04"),
        ("in December 2025", "2025-12-01", "2026-01-01"),
        ("goals for Q2 2025", "2025-04-01", "2025-07-01"),
        ("hires in 2024", "2024-01-01", "2025-01-01"),
        ("Yesterday's outage", "2026-03-10", "2026-03-11"),
        ("said last week", "2026-03-02", "2026-03-09"),
        ("spend this month", "2026-03-01", "2026-04-01"),
    ],
)
def test_a_named_period_is_read(text, start, end):
    assert tuple(map(day, named_period(text, TODAY))) == (start, end)


@pytest.mark.parametrize("text", ["port 2025", "CVE-2025-12345", "you may go", "on 31 February 2025", "2025-13-01"])
def test_other_numbers_are_no_period(text):
    assert named_period(text, TODAY) is None
