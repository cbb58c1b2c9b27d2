"""Headers, logs, options and look-alikes, as different houses write them."""

from datetime import UTC, datetime

import pytest

from tenure.ingest.decision_records import read_record
from tenure.ingest.document import Document, Section
from tenure.ingest.formats import read_file

BODY = "\n\n## Context\n\nJobs get lost.\n\n## Decision\n\nWe will use a queue.\n"
BADGES = "https://badges.example/badge"
MARCH = datetime(2024, 3, 5, tzinfo=UTC)


def record(text, key="0007-use-a-queue.md"):
    return read_record(key, read_file(key, text.encode()))


@pytest.mark.parametrize(
    "head",
    [
        f"# Queue\n\n![Status]({BADGES}/status-Rejected-red) ![Date]({BADGES}/date-2024--03--05-blue)",
        f"# Queue\n\n[![x]({BADGES}/Status-Rejected-red.svg?style=flat)](a.md)\n![x]({BADGES}/Date-5_Mar_2024-blue)",
        f'# Queue\n\n<img src="{BADGES}/status/Rejected/red">\n\nDate: 2024-03-05',
        f"# Queue\n\nDate: 2024-03-05\n\n## Status\n\n![Status]({BADGES}/status-Rejected-red)",
        f"# Queue\n\nDate: 2024-03-05\nStatus: ![]({BADGES}/Rejected-red)",
        "# Queue\n\nField | Value\n--- | ---\nStatus | Rejected\nDate | 2024-03-05",
        "# Queue\n\n| Status | Rejected | Date | 2024-03-05 |\n|-|-|-|-|\n| Team | Ops | Risk | Low |",
        "# Queue\n\n| Team | Status | Decision date |\n|-|-|-|\n| Ops | Rejected | 2024-03-05 |\n\n| A | B |\n|-|-|",
        "# Queue\n\n<table>\n<tr>\n<th>Status</th>\n<td>Rejected</td></tr>\n<tr><th>Date</th><td>2024-03-05</td></tr>",
        "# Queue\n\nStatus\n: Rejected\n\nDate\n: 2024-03-05",
        "# Queue\n\nstatus:: Rejected\ndate:: 2024-03-05",
        '+++\ntitle = "Queue"\nstatus = "Rejected"\ndate = 2024-03-05\n+++',
        "# Queue\n\n```yaml\ntitle: Queue\nstatus: Rejected\ncreated: 2024-03-05\n```",
        "# [Rejected] Queue\n\nDate: ~~2024-01-01~~ 2024-03-05",
        "# Queue\n\n**Rejected**\n\n- Start Date: 2024-03-05",
        "# Queue\n\nStatus: ☐ Accepted ☒ Rejected\nRejected on: 2024-03-05\nDate: 2024-01-01",
        "# Queue\n\n## Changelog\n\n* 2024 Mar 05: First version\n* 2024 Apr 01: Typos\n\n## Status\n\nRejected",
    ],
)
def test_headers(head):
    found = record(head + BODY)
    assert (found.title, found.status, found.at, found.warnings) == ("Queue", "rejected", MARCH, ())


@pytest.mark.parametrize(
    ("key", "head", "label", "status"),
    [
        ("a.md", "---\nkep-number: 12\ntitle: Queue\nstatus: provisional\n---", "KEP 12", "proposed"),
        ("a.md", "---\nkep-number: 12\ntitle: Queue\nstatus: implementable\n---", "KEP 12", "accepted"),
        ("a.txt", "PEP: 12\nTitle: Queue\nStatus: Provisional", "PEP 12", "accepted"),
        ("a.md", "---\neip: 12\ntitle: Queue\nstatus: Last Call\n---", "EIP 12", "proposed"),
        ("a.md", "```\nBIP: 12\nTitle: Queue\nStatus: Final\n```", "BIP 12", "accepted"),
        ("12-queue/README.md", "# KEP-12: Queue", "KEP 12", "unknown"),
        ("decisions/a.md", "# TD-004: Queue\n\nStatus: Approved", "TD 4", "accepted"),
        ("adr/queue/README.md", "# Queue\n\nStatus: Approved", None, "accepted"),
    ],
)
def test_proposal_processes(key, head, label, status):
    found = record(f"{head}\n\n## Summary\n\nAdd a queue.\n\n## Motivation\n\nJobs get lost.", key)
    assert (found.title, found.label, found.status) == ("Queue", label, status)


@pytest.mark.parametrize(
    "log",
    [
        "## Status\n\n- 2024-01-09: Proposed\n- 2024-03-05: Accepted\n- 2025-02-01: Deprecated",
        "## Status\n\nDeprecated on 1 Feb 2025\n\nAccepted on March 5, 2024\n\nProposed on 9 January 2024",
        "Status: Proposed (2024-01-09) → Accepted (2024-03-05) → Deprecated (2025-02-01)",
        "## Status\n\n9 Jan 2024 – Draft\n\n5 Mar 2024 – Approved\n\n1 Feb 2025 – Retired",
        "## Status history\n\n| Date | Who | Status |\n|-|-|-|\n| 2024-01-09 | Ana | Draft |\n"
        "| 2024-03-05 | Bo | Accepted |\n| 2024-06-01 | Bo | Amended |\n| 2025-02-01 | Cy | Deprecated |",
        "| Status | Date |\n|-|-|\n| Draft | 2024-01-09 |\n| Accepted | 2024-03-05 |\n| Deprecated | 2025-02-01 |",
        "Status: Deprecated\nDeprecated on: 2025-02-01\nDate: 2024-01-09 (proposed), 2024-03-05 (accepted)",
        "Status: Deprecated, 2025-02-01\n\n## History\n\n- 2024-01-09 Drafted\n- 2024-03-05 Accepted",
    ],
)
def test_a_log_dates_each_stage(log):
    found = record(f"# Queue\n\n{log}{BODY}")
    days = [str(moment.date()) for moment in (found.proposed_at, found.at, found.ended_at)]
    assert (found.status, days) == ("deprecated", ["2024-01-09", "2024-03-05", "2025-02-01"])


def test_a_rejection_may_be_overturned():
    found = record(f"# Queue\n\n## Status\n\n- 2024-01-09: Rejected\n- 2024-03-05: Accepted{BODY}")
    assert (found.status, found.at) == ("accepted", MARCH)


@pytest.mark.parametrize(
    "status", ["Accepted; amended by ADR 9 on 2025-01-01", "Accepted, review by 2025-01-01", "Implemented 2025-01-01"]
)
def test_what_happens_later_does_not_date_the_decision(status):
    assert record(f"# Queue\n\nDate: 2024-03-05\nStatus: {status}{BODY}").at == MARCH


@pytest.mark.parametrize(
    ("head", "said"),
    [
        ("Status: Marinating", "status 'Marinating' is not understood"),
        ("Status: Accepted?", "status 'Accepted?' is not understood"),
        ("Status: proposed | accepted | superseded by [ADR-5](0005-a.md)", "is not understood"),
        ("Date: 03/04/2025", "'03/04/2025' can be read with the day or the month first"),
        ("Status: Accepted on 03/04/2025", "'03/04/2025' can be read with the day or the month first"),
        ("Date: 2025-02-30", "'2025-02-30' is in no calendar"),
        ("Date: Q3 2025", "'Q3 2025' is not understood"),
        ("Supersedes: https://example.com/pull/2", "reference 'https://example.com/pull/2' is not understood"),
        ("Supersedes: ADR 2 (maybe)", "reference 'ADR 2 (maybe)' is not understood"),
    ],
)
def test_what_is_not_understood_is_reported_and_not_guessed(head, said):
    found = record(f"# Queue\n\n{head}{BODY}")
    [warning] = found.warnings
    assert said in warning and found.at is None
    assert all(reference.number is None for reference in found.links.references)


@pytest.mark.parametrize("head", ["Supersedes: N/A", "Superseded by: —", "Superseded by: ADR-NNNN", "Date: YYYY-MM-DD"])
def test_an_empty_field_is_no_fault(head):
    found = record(f"# Queue\n\n{head}{BODY}")
    assert (found.status, found.warnings, found.links.references) == ("accepted", (), ())


@pytest.mark.parametrize("mark", ["", "**"])
@pytest.mark.parametrize("gap", [" ", "\n\n"])
def test_a_y_statement(mark, gap):
    clauses = [
        ("In the context of", "nightly jobs,"),
        ("facing", "lost runs,"),
        ("we decided for", "a queue"),
        ("and neglected", "cron and polling,"),
        ("to achieve", "retries,"),
        ("accepting", "one more service."),
    ]
    found = record("# Jobs\n\n" + gap.join(f"{mark}{key}{mark} {rest}" for key, rest in clauses), "jobs.md")
    assert (found.status, found.alternatives) == ("accepted", ("cron", "polling"))
    assert found.summary.startswith(f"{mark}we decided for{mark} a queue") and found.summary.endswith("service.")


@pytest.mark.parametrize(
    ("options", "decision"),
    [
        ("## Options\n\n1. Cron\n2. A queue\n3. Polling", "We go with option 2."),
        ("## Options\n\n- Cron\n- A queue\n- Polling", "We will use a queue rather than cron."),
        ("## Options\n\n- Cron\n- A queue\n- Polling", "We will move from cron to a queue."),
        ("## Option A: Cron\n\nOld.\n\n## Option B: Broker\n\nNew.\n\n## Option C: Polling\n\nSlow.", "**Option B**."),
        ("## Alternatives\n\n### 1) Cron (rejected)\n\n### 2) Broker (chosen)\n\n### 3) Polling", "As marked."),
        ("## Alternatives\n\n| Option | Why not |\n|-|-|\n| Cron | Loses runs |\n| Polling | Slow |", "A queue."),
        ("## Options\n\n| | Cron | Queue | Polling |\n|-|-|-|-|\n| Pros | a | b | c |", "A queue."),
        ("## Alternatives\n\n**Cron.** Loses runs.\n\n- cheap\n\n*Polling* — slow.", "We will not use cron."),
        ("## Alternatives\n\n- **Cron** — rejected: old\n- **Broker** — chosen\n- Polling: slow", "See above."),
        ("## Considered Options\n\n* Cron\n* Broker\n* Polling", "Chosen option: [Broker](#broker), because of cron."),
    ],
)
def test_alternatives_are_the_options_less_the_chosen_one(options, decision):
    assert record(f"# Jobs\n\nStatus: Accepted\n\n{options}\n\n## Decision\n\n{decision}").alternatives == (
        "Cron",
        "Polling",
    )


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("0012-login.md", "# Login fails\n\nStatus: Open\n\n## Problem\n\nA 500.\n\n## Resolution\n\nRestart."),
        ("a.md", "# OPS-12: Login\n\nStatus: Rejected\nAssignee: Ana\n\n## Context\n\nA 500."),
        ("a.md", "# OPS-12: Login\n\nStatus: Accepted\n\n## Description\n\nA 500."),
        ("01-restore.md", "# Restore\n\nStatus: approved\nApprover: Ana\n\n## Steps\n\n1. Stop it."),
        ("sync.md", f"# Sync\n\nAttendees: Ana, Bo{BODY}"),
        ("a.md", f"---\ntype: incident\n---\n# Outage{BODY}"),
        ("mail.txt", "From: ana@example.com\nTo: bo@example.com\nSubject: ADR 7\nStatus: RO\n\nDecision: yes"),
        ("adr/list.md", "# Ours\n\n| ADR | Status |\n|-|-|\n| 1 | Accepted |\n| 2 | Superseded |"),
        ("decision-log.md", "# Decision log\n\nStatus: current\n\n- Lunch at noon."),
        ("all.md", "# Ours\n\n## ADR-1: Cron\n\n### Context\n\nA.\n\n### Decision\n\nB.\n\n## ADR-2: Queue\n\nC."),
        ("adr/NNNN-title.md", f"# Queue\n\nStatus: Proposed{BODY}"),
        ("adr/blank.md", f"# ADR-XXX: Short name\n\nStatus: Proposed{BODY}"),
        ("adr/templates/short.md", f"# Queue\n\nStatus: Proposed{BODY}"),
        ("guide.md", "In the context of <use>, facing <concern>, we decided for <option>, to achieve <quality>."),
    ],
)
def test_look_alikes(key, text):
    assert record(text, key) is None


def test_messages_and_tables_are_no_records():
    text = "Status: accepted\n\nContext: jobs get lost.\n\nDecision: use a queue.\n"
    assert read_record("a.txt", Document(text))
    assert read_record("a.csv", Document(text)) is None
    assert read_record("a.eml", Document(text, inbound=True)) is None
    assert read_record("a.vtt", Document(text, sections=(Section(0, len(text), (), speaker="Ana"),))) is None
