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


@pytest.mark.parametrize(
    "old",
    [
        ["## Status\n\n- 2024-01-09: Accepted\n- 2025-02-01: Superceded by [0007](0007-use-a-queue.md)"],
        ["Status: ~~Accepted~~ — **superseded by\n[ADR-0007](0007-use-a-queue.html)**"],
        ["Status: Superseded → ADR 7"],
        ["Status: Superseded by → ADR 7"],
        ["Status: Superseded by ADR 7 §2"],
        ["Status: Superseded by ADR 7 (we now use only queues)"],
        ["Status: Superseded", "## Status\n\nSuperseded by 7"],
        ["Status: Superseded, see [the queue](0007-use-a-queue.md)"],
        ["Status: Superseded (ADR-7)"],
        ["Status: Superseded (2025-02-01) by ADR 7"],
        ["Status: Superseded 2025-02-01 by ADR No. 7"],
        ["Status: Superseeded by Use a queue on 2025-02-01"],
        ["Status: Superseded by Queues at last (ADR 7)"],
        ["Status: Superseded by ADR 7: use only queues"],
        ["Status: Superseded by ADR 7 for cost reasons"],
        ['Status: Superseded by <a href="0007-use-a-queue.md">queues</a>'],
        ["Status: Deprecated in favour of ADR 7"],
        ["Status: Accepted, then replaced by ADR 7, which supersedes ADR 3"],
        ["Status: Superseded", "## Superseded by\n\n- 0007"],
        ["Status: Superseded", "This approach has been replaced by ADR 7."],
        ["Status: Superseded by ADR 7", "This section is superseded by ADR 7."],
        ["> [!WARNING]\n> This ADR has been\n> superseded by ADR 7."],
        ["> **⚠️ SUPERSEDED**: This decision is superseded by the design in [ADR 7](0007-use-a-queue.md)."],
        ["", "ADR 7 supersedes this decision."],
        ["", "## Changelog\n\n* 2025 Feb 01: Superseded by ADR-007"],
        ["", "---\n\n**Supersedes**: None\n**Superseded By**: 0007"],
        ["Supersedes:\nSuperseded by: 7"],
        ["- Supersedes:\n- Superseded by: 7"],
    ],
)
def test_ways_for_the_old_record_to_say_it(old):
    assert between(old=old) == {(NEW, "supersedes", OLD)}


@pytest.mark.parametrize(
    "new",
    [
        ["**Status:** Accepted · 2025-02-01 · **Supersedes** [ADR-2](0002-use-cron.md) · **Tags** ops"],
        ["Status: Accepted (supersedes ADR 2)"],
        ["Status: Accepted 2025-02-01 supersedes ADR 2"],
        ["Supersedes: ADR 2 (Read-only cron)"],
        ["Supersedes: ADR 2", "This extends ADR 2."],
        ["", "ADR-0007 supersedes ADR-0002."],
        ["", "ADR 2 is superseded by this ADR."],
        ["", "## Related\n\n- [Cron](0002-use-cron.md) (superseded by this ADR)"],
        ["", "This decision supersedes and replaces the earlier decision in ADR 2."],
        ["", "This ADR builds on ADR 3 and supersedes ADR 2."],
        ["", "This ADR supersedes ADR 2, and ADR 3 still holds."],
        ["", 'This ADR supersedes "Use cron".'],
        ["", "This ADR supersedes ADR [0002](0002-use-cron.md)."],
        ["", "This supersedes 0002-use-cron."],
        ["", "## Supersedes\n\nUse cron"],
    ],
)
def test_ways_for_the_new_record_to_say_it(new):
    assert between(new=new) == {(NEW, "supersedes", OLD)}


def test_a_title_may_say_it():
    assert resolve({OLD: adr("Use cron"), NEW: adr("Use a queue (supersedes ADR-2)")}) == {(NEW, "supersedes", OLD)}


@pytest.mark.parametrize(
    "new",
    [
        ["Supersedes: ADR-2: Use cron, ADR-3: Keep logs"],
        ["Supersedes: ADR 2 (cron) and ADR 3 (logs)"],
        ["Supersedes: ADR-0002/0003"],
        ["Supersedes: use-cron, keep-logs"],
        ["Supersedes: Use cron, Keep logs"],
        ["| Supersedes | ADR 2<br>ADR 3 |\n|-|-|"],
        ["## Status\n\nAccepted\n\nSupersedes:\n\n- [2](0002-use-cron.md)\n- [3](0003-keep-logs.md)"],
        ["", "This ADR supersedes the following records:\n\n- ADR 2\n- ADR 3"],
        ["", "## Supersedes\n\n* ADR 2\n* ADR 3"],
    ],
)
def test_several_at_once(new):
    assert between(new=new) == {(NEW, "supersedes", OLD), (NEW, "supersedes", OTHER)}


def test_each_of_a_list_has_its_own_relation():
    found = between(new=["Supersedes: ADR 2, ADR 3 (in part)"])
    assert found == {(NEW, "supersedes", OLD), (NEW, "partly_supersedes", OTHER)}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["Status: Accepted; the retry rule is superseded by ADR 7"], [""]),
        (["Status: Accepted (points 2 and 4 superseded by ADR 7)"], [""]),
        (["Status: Superseded by ADR 7 for mobile clients only"], [""]),
        (["Status: Accepted\nPartially superseded by: 7"], [""]),
        (["", "### Retries\n\n> Superseded by ADR 7."], [""]),
        (["", "The retry rule in this ADR has been superseded by ADR 7."], [""]),
        ([""], ["", "This ADR supersedes ADR-2's retry rule."]),
        ([""], ["", "This ADR supersedes ADR 2 §4."]),
        ([""], ["", "This ADR supersedes ADR 2 only for nightly jobs."]),
        ([""], ["", "This ADR supersedes the nightly schedule of [ADR 2](0002-use-cron.md)."]),
        ([""], ["Supersedes: Partial supersession of [ADR 2](0002-use-cron.md)"]),
        ([""], ["Supersedes: ADR 2 (section 3)"]),
    ],
)
def test_partial_supersession_leaves_the_old_one_accepted(old, new):
    assert between(old, new) == {(NEW, "partly_supersedes", OLD)}
    assert read_record(OLD, read_file(OLD, adr("Use cron", *old).encode())).status == "accepted"


@pytest.mark.parametrize(
    "new",
    [
        ["", "This ADR may supersede ADR 2."],
        ["", "This ADR supersedes ADR 2 if the trial succeeds."],
        ["", "This ADR neither amends nor supersedes ADR 2."],
        ["", "This ADR supersedes no part of ADR 2."],
        ["", "This ADR follows ADR 3, which refines it and supersedes ADR 2."],
        ["", "Mark old records like so:\n\n- `Superseded by ADR-0002`"],
        ["", "## Related\n\n- ADR 3: Keep logs. Superseded by ADR 2."],
        ["", "## Related\n\n- ADR 3\n  - Superseded by ADR 2"],
        ["", "## Alternatives\n\n### Cron\n\nSuperseded by ADR 2."],
        ["", "* [Link type] [Link to ADR] <!-- example: Refined by [ADR-0002](0002-example.md) -->"],
        ["Status: Accepted. ADR 3 is superseded by ADR 2."],
        ["Status: Accepted (not superseded by ADR 2)"],
        ["Status: Proposed, possibly supersedes ADR 2"],
        ["Status: Accepted ~~Superseded by ADR 2~~"],
        ["Status: Superseded (2 March 2025)"],
        ["Status: Deprecated, see ADR 2"],
        ["Status: proposed | accepted | superseded by [ADR-0002](0002-use-cron.md)"],
        ["Supersedes: nothing, unlike the draft of ADR 2"],
        ["Supersedes: ADR 2?"],
        ["## Status\n\nAccepted\n\nThis ADR will be\nsuperseded by ADR 2 when it ships."],
        ["Supersedes: OPS-2"],
    ],
)
def test_what_is_negated_hedged_or_about_others(new):
    assert between(new=new) == set()


def test_records_in_folders_of_their_own():
    files = {f"{team}/0002-use-cron/README.md": adr("Use cron") for team in ("web", "data", "ops")}
    files["web/0007-queue/README.md"] = adr("Use a queue", "Supersedes: 2")
    files["data/0007-queue/README.md"] = adr("Use a queue", "Supersedes: [cron](../0002-use-cron/)")
    files["ops/0007-queue/README.md"] = adr("Use a queue", "Supersedes: https://example.com/x/ops/0002-use-cron")
    assert resolve(files) == {(new, "supersedes", new.replace("0007-queue", "0002-use-cron")) for new in [*files][3:]}


def test_a_title_tells_apart_records_of_one_number():
    files = {f"web/{OLD}": adr("Use cron"), "data/0002-keep-logs.md": adr("Keep logs")}
    files[f"web/{NEW}"] = adr("Use a queue", "Supersedes: ADR 2: Keep logs")
    assert resolve(files) == {(f"web/{NEW}", "supersedes", "data/0002-keep-logs.md")}


def test_a_house_series_in_front_matter():
    files = {
        "a.md": f"---\nid: TD-001\nstatus: superseded\nsupersededBy: [TD-002]\n---\n{adr('Use cron')}",
        "b.md": f"---\nid: TD-002\nsupersedes: []\n---\n{adr('Use a queue')}",
    }
    assert resolve(files) == {("b.md", "supersedes", "a.md")}


@pytest.mark.parametrize(
    "new",
    [
        ["Status: Accepted\nRelated: Supersedes ADR 2; see ADR 3"],
        ["| Status | Accepted |\n|-|-|\n| Related ADRs | Supersedes [cron](0002-use-cron.md) |"],
        ["", "- **Related:** Supersedes ADR 2"],
    ],
)
def test_a_succession_among_related_records(new):
    assert between(new=new) == {(NEW, "supersedes", OLD)}
    assert not between(new=[text.replace("Supersedes", "ADR 3, which supersedes") for text in new])


def test_a_draft_that_was_replaced_names_its_successor():
    assert between(old=["Status: Draft - Replaced by ADR 7"]) == {(NEW, "supersedes", OLD)}


@pytest.mark.parametrize("reference", ["ADR 2026-013", "ADR-2026-13", "2026-013", "2026-013-cron"])
def test_numbers_that_begin_with_a_year(reference):
    files = {
        "2026-013-cron.md": adr("ADR 2026-013: Use cron"),
        "2025-013-logs.md": adr("Keep logs"),
        "2026-014-queue.md": adr("Use a queue", f"Supersedes: {reference}"),
    }
    assert resolve(files) == {("2026-014-queue.md", "supersedes", "2026-013-cron.md")}
    record = read_record("cron.md", read_file("cron.md", files["2026-013-cron.md"].encode()))
    assert (record.label, record.title) == ("ADR 2026-013", "Use cron")
