import pytest

from tenure.ingest.decision_records import Links, read_record, resolve_links
from tenure.ingest.formats import read_file

OLD, NEW, OTHER = "0002-use-cron.md", "0007-use-a-queue.md", "0003-keep-logs.md"


def adr(title, head="", body=""):
    return f"# {title}\n\n{head}\n\n## Context\n\nJobs get lost.\n\n## Decision\n\nDo so.\n\n{body}\n"


def resolve(files):
    stored = {key: read_record(key, read_file(key, text.encode())).links for key, text in files.items()}
    records = {key: Links.model_validate_json(links.model_dump_json()) for key, links in stored.items()}
    links = resolve_links(records)
    assert links == resolve_links(dict(reversed(records.items())))
    return {(link.new, link.relation, link.old) for link in links}


def between(old=("",), new=("",)):
    return resolve({OLD: adr("Use cron", *old), NEW: adr("Use a queue", *new), OTHER: adr("Keep logs")})


@pytest.mark.parametrize(
    "reference",
    [
        *(
            "[the queue](./0007-use-a-queue.md#decision)",
            "[7. Use a queue](0007-renamed.md)",
            "ADR-0007",
            "7",
        ),
        *(
            "#7",
            "adr 7: Use a queue",
            "0007-use-a-queue",
            "use-a-queue",
            '"Use a Queue"',
            "[[0007-use-a-queue]]",
        ),
        *("https://example.com/adr/0007-use-a-queue.md", "[ADR-7]", "[it][q]\n\n[q]: 0007-use-a-queue.md"),
        *("**ADR 7** on 2024-03-05, see also ADR 3", "`0007-use-a-queue.md`", "7. Use a queue"),
    ],
)
@pytest.mark.parametrize("form", ["Status: superseded by {}", "## Status\n\nSuperceded by\n{}", "Replaced-By: {}"])
def test_kinds_of_reference(form, reference):
    assert between(old=[form.format(reference)]) == {(NEW, "supersedes", OLD)}


@pytest.mark.parametrize(
    ("sentence", "relation"),
    [
        ("## Links\n\n- Supersedes [2. Use cron](0002-use-cron.md)", "supersedes"),
        ("This decision replaces\nADR 2.", "supersedes"),
        ("This ADR partially supersedes ADR 2.", "partly_supersedes"),
        ("This ADR supersedes the retry section of ADR 2.", "partly_supersedes"),
        ("Supersedes ADR 2 (in part).", "partly_supersedes"),
        ("This record amends ADR-2.", "amends"),
        ("Extends ADR-2.", "extends"),
    ],
)
def test_relations_in_prose(sentence, relation):
    assert between(new=["", sentence]) == {(NEW, relation, OLD)}


@pytest.mark.parametrize(
    "new",
    [
        ["", "This ADR does not supersede ADR 2."],
        ["", "If this ADR is superseded by ADR 2, stop."],
        ["", "ADR 3 supersedes ADR 2."],
        ["", "This replaces 2 servers."],
        ["", "```\nSupersedes ADR 2\n```"],
        ["", "<!-- Supersedes ADR 2 -->"],
        ["Supersedes: N/A"],
        ["Supersedes: RFC 2"],
        ["Supersedes: ADR 7"],
        ["Supersedes: 2 older scripts"],
        ["Supersedes: https://example.com/pull/2"],
        ["Supersedes: [ADR 2](../billing/0002-use-invoices.md)"],
        ["Status: accepted, to be superseded by ADR 2"],
    ],
)
def test_what_only_looks_like_a_succession(new):
    assert between(new=new) == set()


@pytest.mark.parametrize("head", ["Supersedes: 2, 3", "Supersedes: ADRs 2 and 3", "Supersedes:\n- ADR-2\n- ADR-3"])
def test_a_list_of_references(head):
    assert between(new=[head]) == {(NEW, "supersedes", OLD), (NEW, "supersedes", OTHER)}


@pytest.mark.parametrize("old", ["Status: partly superseded by ADR 7", "Status: Partly superseded"])
def test_partly_on_either_side_wins(old):
    assert between([old], ["Supersedes: ADR 2"]) == {(NEW, "partly_supersedes", OLD)}


def test_a_contradiction_is_dropped():
    assert between(["Supersedes: ADR 7"], ["Supersedes: ADR 2"]) == set()


def test_a_number_means_the_record_in_the_same_folder_or_none():
    files = {f"{team}/{OLD}": adr("Use cron") for team in ("web", "data")}
    files |= {f"{team}/{NEW}": adr("Use a queue", "Supersedes: ADR 2") for team in ("web", "ops")}
    assert resolve(files) == {(f"web/{NEW}", "supersedes", f"web/{OLD}")}


def test_a_successor_may_have_the_same_title():
    files = {"a.md": adr("Backups", "Status: superseded by Backups"), "b.md": adr("Backups")}
    assert resolve(files) == {("b.md", "supersedes", "a.md")}
    assert resolve(files | {"c.md": adr("Backups")}) == set()


def test_a_formal_process_is_read_from_its_headers():
    files = {f"xep-{n}.rst": f"XEP: {n}\nTitle: Plan {n}\nStatus: Final\n" for n in (1, 2, 3)}
    files["xep-3.rst"] += "Replaces: 1\n\nThis proposal supersedes XEP 2.\n"
    assert resolve(files) == {("xep-3.rst", "supersedes", "xep-1.rst")}
