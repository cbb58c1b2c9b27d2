from datetime import UTC, datetime

import pytest

from tenure.ingest.decision_records import read_record
from tenure.ingest.formats import read_file, read_text

BODY = "\n\n## Context\n\nJobs get lost.\n\n## Decision\n\nWe will use a queue.\n"


def record(text, key="0007-use-a-queue.md"):
    return read_record(key, read_file(key, text.encode()))


@pytest.mark.parametrize(
    "head",
    [
        "# 7. Use a queue\n\nDate: 2024-03-05\n\n## Status\n\nAccepted",
        "# ADR-007: Use a queue\n\n* Status: Accepted\n* Date: 5 March 2024",
        "# ADR 7 – Use a queue\n\n**Status:** Accepted  \n**Date**: 2024-03-05",
        "# Use a queue\n\n> **Status: Accepted** | **Date:** 2024-03-05",
        "# [ADR-7] Use a queue\n\n| | |\n|-|-|\n| **Status** | Accepted |\n| Date: | 2024-03-05 |",
        "# Use a queue\n\n| Status | Date |\n|-|-|\n| Accepted | 2024-03-05 |",
        "---\ntitle: Use a queue\nStatus: Accepted\ndate: 2024-03-05\n---",
        "---\nstatus: Accepted\ndate: 2024-03-05\nbroken: [\n---\n# Use a queue",
        "# Use a queue\n\n## 📅 Date\n\n2024-03-05\n\n## Status: Accepted",
        "# Use a queue\n\n## Metadata\n\n- 🚦 Status: Accepted\n- Date: 2024-03-05",
        "#\xa0Use\xa0a queue\n\n-\xa0Status:\xa0Accepted\n-\xa0Date:\xa05\xa0March\xa02024",
        "Use a queue\n===\n\nStatus:\nAccepted\n\nDate: 2024-03-05",
    ],
)
def test_house_styles(head):
    found = record(head + BODY)
    assert (found.title, found.label) == ("Use a queue", "ADR 7")
    assert (found.status, found.status_text) == ("accepted", "Accepted")
    assert (found.at, found.summary) == (datetime(2024, 3, 5, tzinfo=UTC), "We will use a queue.")


STATUSES = {
    "accepted": [
        *("✅ **Approved**", "Acepted", "FINAL", "✅", "Partly superseded", "Superseded in part by ADR 9"),
        *(
            "Amended by ADR 9",
            "Accepted\n\nSupersedes ADR 2",
            "Proposed → Accepted",
            "Accepted (was proposed)",
        ),
        *("- [ ] Proposed\n- [x] Accepted\n- [ ] Rejected", "Accepted. Rejected ideas are below."),
        *("Accepted\n\nSuperseded by: N/A", "Accepted, to be superseded by ADR 9", ":heavy_check_mark: Done"),
        *("Accepted\n\nSuperseded by ADR 9 (partially)", "Superseded by [9. Logs](0009-logs.md) (in part)"),
    ],
    "proposed": [
        "Draft",
        "On hold",
        "Not yet accepted",
        "Final review",
        "Proposed, would supersede ADR 2",
        "Draft - Replaced by ADR 9",
    ],
    "rejected": ["❌ Rejected", "Not accepted", "Rejceted", "Rejected, replaced by ADR 9"],
    "withdrawn": ["Abandoned"],
    "superseded": ["Superceeded by ADR 9", "~~Accepted~~ Superseded", "Accepted\n\nSuperseded by ADR 9"],
    "deprecated": ["Depreciated", "Obsolete"],
    "unknown": ["Marinating", "Unapproved", "Inactive", "Supersedes ADR 2"],
}


@pytest.mark.parametrize(("written", "status"), [(w, s) for s, all_ in STATUSES.items() for w in all_])
def test_statuses(written, status):
    found = record(f"# Use a queue\n\n## Status\n\n{written}{BODY}")
    assert found.status == status
    assert found.status_text in written.splitlines()


def test_an_outcome_without_a_status_is_accepted():
    found = record(
        "# Job transport\n\n- Deciders: Ana Ruiz, [Bo](https://example.com/bo) and @cy\n\n"
        "## Considered Options\n\n* A queue\n* A queue per tenant\n* **Cron**: simple\n  * but slow\n\n"
        '## Decision Outcome\n\nChosen option: "A queue", because it retries.\n\n### Risks\n\nCost.\n'
    )
    assert (found.status, found.status_text) == ("accepted", None)
    assert found.summary == 'Chosen option: "A queue", because it retries.'
    assert found.alternatives == ("A queue per tenant", "Cron")
    assert found.deciders == ("Ana Ruiz", "Bo", "@cy")


def test_an_open_outcome_is_not_accepted():
    assert record("# Queue\n\n## Context\n\nLost jobs.\n\n## Decision\n\nTBD").status == "proposed"


def test_a_rejected_proposal():
    found = record(
        "XEP: 12\nTitle: Template builds\nAuthor: Ana Ruiz\nStatus: Rejected\nCreated: 05-Mar-2021\n"
        "Resolution: `09-Apr-2021 <https://example.com/2020-01-01>`__\n\n"
        "Rejection Notice\n================\n\nNobody wanted it.\n\n"
        f"Abstract\n========\n\n{'Builds print less. ' * 60}\n\n"
        "Rejected Ideas\n==============\n\nA flag\n------\n\nToo fiddly.\n",
        "xep-0012.rst",
    )
    assert (found.label, found.status, found.authors) == ("XEP 12", "rejected", ("Ana Ruiz",))
    assert (found.at, found.alternatives) == (datetime(2021, 4, 9, tzinfo=UTC), ("A flag",))
    assert found.summary.endswith("Builds print less.\n\nNobody wanted it.")
    assert len(found.summary) <= 600


@pytest.mark.parametrize(("status", "year"), [("Accepted on 2023-01-09", 2023), ("Superseded on 2024-05-01", 2022)])
def test_the_date_is_that_of_the_resolution(status, year):
    assert record(f"# Queue\n\nDate: 2022-01-01\nStatus: {status}{BODY}").at.year == year


@pytest.mark.parametrize("opening", ["", "# Job transport\r\n\r\n"])
def test_a_record_given_as_a_string(opening):
    text = f"{opening}Status: accepted\r\n\r\nContext: jobs get lost.\r\n\r\n**Decision:** Use a queue.\r\n"
    found = read_record("queue", read_text(text, "ADR 7: Use a queue"))
    assert (found.title, found.label, found.status_text) == ("Use a queue", "ADR 7", "accepted")
    assert found.summary == "Use a queue."


@pytest.mark.parametrize("title", ["12 factor apps", "3-tier design", "2024: a plan", "Use a template"])
def test_a_title_keeps_a_number_that_belongs_to_it(title):
    found = record(f"# {title}{BODY}", "use-a-template.md")
    assert (found.title, found.label) == (title, None)


def test_a_readme_may_stand_for_its_numbered_folder():
    assert record(f"# Queue{BODY}", "rfcs/0012-queue/README.md").label == "RFC 12"


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("adr/template.md", f"# Queue\n\nStatus: accepted{BODY}"),
        ("adr/0000-blank.md", f"# Queue\n\nStatus: proposed | accepted | rejected{BODY}"),
        ("adr/0000-blank.md", f"# {{short title}}{BODY}"),
        ("adr/README.md", f"# How we decide{BODY}"),
        ("01-restore.md", "# Restore\n\nStatus: approved\n\n## Steps\n\n1. Stop it."),
        ("plan.md", "# Plan\n\nStatus: done\n\n## Context\n\nQ3.\n\n## Tasks\n\nShip."),
        ("2024-03-05-sync.md", "# Sync\n\nStatus: final\n\n## Decisions\n\n- Lunch at noon."),
        ("guide.md", f"# Writing records\n\n```\nStatus: accepted{BODY}```"),
        ("empty.md", ""),
    ],
)
def test_what_is_not_a_decision(key, text):
    assert record(text, key) is None


@pytest.mark.parametrize("filler", ["*", "<!--", "supersedes ADR 1, "])
def test_only_the_start_of_an_endless_field_or_paragraph_is_read(filler):
    endless = filler * (100_000 // len(filler))
    found = record(
        f"---\ntitle: 'Queue {endless}'\nstatus: accepted\nsupersedes: 'ADR 2, {endless}, ADR 3'\n---{BODY}\n"
        f"So {endless}. This ADR supersedes ADR 4.\n\nThis ADR amends ADR 5.\n"
    )
    assert (found.status, len(found.title) <= 1000) == ("accepted", True)
    assert {one.number for one in found.links.references} == {2, 5}
