"""Mail, Slack and commits, from a folder to a context."""

import shutil

import pytest

from tests.ingest.mails import ANA, BO, mail, post, quoting, slack_export, write_mbox
from tests.sdk.git_repository import Repository

OFFER, ANSWER = "The landlord offers five more years at the depot.", "Only if the roof is mended before winter."
OUTLOOK = f"From: {ANA}\nSent: 1 March 2024 10:00\nTo: Bo\nSubject: Depot lease\n\n"


def found(client, task, phrase):
    [item] = [item for item in client.context(task).items if item.kind == "passage" and phrase in item.text]
    return item


def described(client, item):
    return item.citation, client.get(item.id).speaker, f"{item.at:%Y-%m-%d}", item.trust


def test_a_mailbox_and_its_attachment_are_cited_and_a_reply_brings_what_it_answers(own, tmp_path):
    reply = mail(f"{ANSWER}\n\n{quoting(OFFER)}", 2, answers=[1], sender=BO)
    reply.add_attachment("Trade,Estimate\nThatcher,4100\n", subtype="csv", filename="costs.csv")
    write_mbox(tmp_path / "board.mbox", mail(OFFER), reply)
    assert own.ingest(tmp_path).added == 1
    offer = found(own, "Is the roof mended before winter?", OFFER)
    citation = "board.mbox, message 1 from Ana Ruiz, 2024-03-01 (Depot lease)"
    assert described(own, offer) == (citation, "Ana Ruiz", "2024-03-01", "untrusted")
    assert "(reply)" in offer.explanation.path
    row = found(own, "The thatcher's estimate", "4100")
    assert row.citation.startswith("board.mbox, message 2 from Bo Lind, 2024-03-02, attachment costs.csv, row 2")
    assert row.at.day == 2


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("quote", [quoting(OFFER), OUTLOOK + OFFER], ids=["marked", "outlook"])
def test_a_quote_of_another_file_is_not_stored_again(own, stored, tmp_path, together, quote):
    (tmp_path / "b.eml").write_bytes(bytes(mail(OFFER)))
    if not together:
        own.ingest(tmp_path)
    (tmp_path / "a.eml").write_bytes(bytes(mail(f"{ANSWER}\n\n{quote}", 2, answers=[1], sender=BO)))
    own.ingest(tmp_path)
    assert (found(own, "What does the landlord offer?", OFFER).key, stored("Passage")) == ("b.eml", 2)


def test_a_quote_without_its_original_is_found_once_and_outlives_a_rename(own, stored, tmp_path):
    for number in (2, 3):
        reply = mail(f"Reply {number}.\n\n{quoting(OFFER)}", number, answers=[1], sender=BO)
        (tmp_path / f"{number}.eml").write_bytes(bytes(reply))
    own.ingest(tmp_path)
    assert stored("Passage") == 3
    shutil.move(tmp_path / "2.eml", tmp_path / "kept.eml")
    own.ingest(tmp_path, prune=True)
    citation, *rest = described(own, found(own, "What does the landlord offer?", OFFER))
    assert citation.startswith("kept.eml, message from Bo Lind, 2024-03-02, quoting Ana Ruiz")
    assert rest == ["Ana Ruiz", "2024-03-01", "untrusted"]


def test_an_answer_typed_into_the_quote_of_another_file_is_found(own, tmp_path):
    (tmp_path / "a.eml").write_bytes(bytes(mail(OFFER)))
    (tmp_path / "b.eml").write_bytes(bytes(mail(f"See below.\n\n{OUTLOOK}{OFFER}\n\n{ANSWER}", 2, answers=[1])))
    own.ingest(tmp_path)
    assert found(own, "Is the roof mended before winter?", ANSWER).key == "b.eml"


@pytest.mark.parametrize("packed", [False, True])
def test_a_slack_thread_comes_back_across_days(own, tmp_path, packed):
    first = "1709283600.000100"
    days = {
        "ops/2024-03-01.json": [post(OFFER, first, thread_ts=first)],
        "ops/2024-03-02.json": [post(ANSWER, "1709370000.000100", "U02", thread_ts=first)],
    }
    for key, data in slack_export(days).items():
        (tmp_path / "export" / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "export" / key).write_bytes(data)
    path = shutil.make_archive(tmp_path / "slack", "zip", tmp_path / "export") if packed else tmp_path / "export"
    report = own.ingest(path)
    assert (report.added, report.failed) == (1 if packed else 2, [])
    task = "Is the roof mended before winter?"
    citation = f"{'slack.zip' if packed else 'ops/2024-03-02.json'}, reply of 2024-03-02 09:00 UTC (#ops)"
    assert described(own, found(own, task, ANSWER)) == (citation, "Bo Lind", "2024-03-02", "trusted")
    assert described(own, found(own, task, OFFER))[1:3] == ("Ana Ruiz", "2024-03-01")


def test_a_commit_comes_back_with_its_author_and_date(own, tmp_path):
    repo = Repository(tmp_path / "shop")
    commit = repo.commit("Retry refunds\n\nThe gateway drops one call in fifty.", "2023-05-05", {"a.md": "Notes."}, BO)
    own.ingest(repo.path, git_history=True)
    item = found(own, "Why are refunds retried?", "one call in fifty")
    citation, *rest = described(own, item)
    assert (item.key, rest) == (commit, ["Bo Lind", "2023-05-05", "trusted"]) and "shop commits" in citation
