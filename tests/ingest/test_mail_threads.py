"""Mail through the pipeline: its trust, its dates, its senders and its threads."""

import mailbox
from email.message import EmailMessage

import pytest

QUESTION, ANSWER = "May we move the ledger to the Dublin region?", "Only once legal has countersigned."


def mail(sender, id, day, text, subject, answers=None):
    message = EmailMessage()
    message["From"], message["Subject"], message["Message-ID"] = (
        f"{sender} <x@example.org>",
        subject,
        f"<{id}@example.org>",
    )
    message["Date"] = f"{day} Mar 2025 09:00:00 +0000"
    if answers:
        message["In-Reply-To"] = f"<{answers}@example.org>"
    message.set_content(text)
    return message


THREAD = {
    "a.eml": mail("Ana Ruiz", "q", 3, QUESTION, "A question"),
    "b.eml": mail("Bruno Weiss", "r", 5, ANSWER, "Hello", answers="q"),
}


@pytest.mark.parametrize("order", [1, -1])
def test_a_reply_and_what_it_answers_bring_each_other(own, tmp_path, order):
    for key, message in list(THREAD.items())[::order]:
        (folder := tmp_path / key[0]).mkdir()
        (folder / key).write_bytes(bytes(message))
        own.ingest(folder)
    for task, other in (("Moving the ledger to Dublin", "b.eml"), ("Has legal countersigned?", "a.eml")):
        steps = {item.key: list(item.explanation.path[-1:]) for item in own.context(task).items}
        assert steps[other] == ["(reply)"]
    assert [expert.entity.name for expert in own.experts(("Service", "ledger"))] == ["Ana Ruiz"]


def test_mail_is_untrusted_unless_an_operator_vouches(own, mem, space, tmp_path):
    (tmp_path / "a.eml").write_bytes(bytes(THREAD["a.eml"]))
    for client, trust, updated, stored in (
        (mem, None, 0, "untrusted"),
        (mem, None, 0, "untrusted"),
        (own, "trusted", 0, "untrusted"),
        (mem, "trusted", 1, "trusted"),
        (mem, "trusted", 0, "trusted"),
    ):
        assert client.ingest(tmp_path, space=space, trust=trust).updated == updated
        assert [item.trust for item in own.search("ledger", kinds=["passage"])] == [stored]


def test_each_mail_of_a_growing_mailbox_holds_from_its_own_date(own, tmp_path):
    for message in THREAD.values():
        box = mailbox.mbox(tmp_path / "list.mbox")
        box.add(message)
        box.close()
        own.ingest(tmp_path)
    days = [[item.at.day for item in own.search("ledger legal", as_of=f"2025-03-0{day}")] for day in (2, 4, 6)]
    assert [sorted(found) for found in days] == [[], [3], [3, 5]]
