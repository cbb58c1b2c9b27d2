import io
import json
import zipfile
from datetime import UTC, datetime

import pytest

from tenure.errors import InvalidInput
from tenure.ingest.formats.file import File, NotContent
from tenure.ingest.formats.slack import companions, is_slack, read_slack
from tests.ingest.mails import post, slack_export

DAY, FIRST, SECOND, NEXT_DAY = "ops/2024-03-01.json", "1709283600.000100", "1709283660.000100", "1709370000.000100"
THREAD = {
    DAY: [post("Who has the depot key?", thread_ts=FIRST), post("Lunch is here.", SECOND)],
    "ops/2024-03-02.json": [post("It hangs by the door.", NEXT_DAY, "U02", thread_ts=FIRST)],
}


def unpacked(files, key=DAY):
    return File(key, files[key], {name: files[name] for name in companions(key, files)})


def zipped(files, folder=""):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for key, content in files.items():
            archive.writestr(folder + key, content)
    return File("Acme Slack export.zip", data.getvalue())


def day(*entries):
    return read_slack(unpacked(slack_export({DAY: entries})))


def said(document):
    return [(section.speaker, document.text[section.start : section.end]) for section in document.sections]


def test_a_thread_runs_across_days():
    files = slack_export(THREAD)
    question, _ = read_slack(unpacked(files)).sections
    [answer] = read_slack(unpacked(files, "ops/2024-03-02.json")).sections
    assert (question.replies_to, answer.replies_to) == (None, question.message)
    assert (answer.speaker, answer.headings, answer.place) == ("Bo Lind", ("#ops",), "reply of 2024-03-02 09:00 UTC")
    assert answer.at == datetime(2024, 3, 2, 9, 0, 0, 100, UTC)


@pytest.mark.parametrize("folder", ["", "export/"])
def test_the_archive_keeps_threads_together_and_goes_on_past_a_bad_day(folder):
    file = zipped(slack_export(THREAD) | {"ops/2024-03-03.json": b"[{"}, folder)
    document = read_slack(file)
    assert is_slack(file)
    assert said(document) == [
        ("Ana Ruiz", "Who has the depot key?"),
        ("Bo Lind", "It hangs by the door."),
        ("Ana Ruiz", "Lunch is here."),
    ]
    assert document.sections[0].message == read_slack(unpacked(slack_export(THREAD))).sections[0].message
    assert "2024-03-03.json is corrupt" in document.warnings[0]


def test_markup_becomes_names_and_text():
    text = (
        "<@U02> <@U99|cy> <!here> <!subteam^S1|@oncall> see <#C01|old> <#C01> <https://example.com/?a=1&amp;copy=2|this>"
        " <http://example.com|example.com> <mailto:a@example.com|a@example.com>"
        " 1 &lt; 2 &amp;&amp; &lt;@U01&gt; &amp;lt;"
    )
    assert day(post(text)).text == (
        "@Bo Lind @cy @here @oncall see #ops #ops this (https://example.com/?a=1&copy=2)"
        " http://example.com a@example.com 1 < 2 && <@U01> &lt;"
    )


def test_bots_blocks_attachments_and_files():
    blocks = [
        {"type": "section", "text": {"type": "mrkdwn", "text": "Deploy failed for <@U01>"}},
        {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Retry"}}]},
    ]
    attachments = [{"fallback": "x", "title": "Build 7", "fields": [{"title": "Cause", "value": "disk full"}]}]
    words = [{"type": "text", "text": "Ask "}, {"type": "user", "user_id": "U02"}]
    rich = [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": words}]}]
    document = day(
        post(
            "Deploy failed", "1.1", None, subtype="bot_message", username="CI", blocks=blocks, attachments=attachments
        ),
        post("Ask <@U02>", "2.1", blocks=rich),
        post("", "3.1", "U77", blocks=rich, user_profile={"real_name": "Guest Gil"}),
        post("", "4.1", files=[{"name": "lease.pdf", "title": "New terms"}, {"mode": "tombstone"}]),
    )
    assert said(document) == [
        ("CI", "Deploy failed for @Ana Ruiz\nBuild 7\nCause: disk full"),
        ("Ana Ruiz", "Ask @Bo Lind"),
        ("Guest Gil", "Ask @Bo Lind"),
        ("Ana Ruiz", "Shared file: New terms (lease.pdf)"),
    ]


def test_edits_apply_and_joins_are_left_out():
    joined = post("<@U02> has joined the channel", "1.1", subtype="channel_join")
    document = day(
        joined,
        post("Rent is 800", "2.1"),
        post("Oops", "3.1"),
        {"subtype": "message_changed", "ts": "4.1", "message": post("Rent is 900", "2.1")},
        {"subtype": "message_deleted", "ts": "5.1", "deleted_ts": "3.1"},
        {"text": "No timestamp"},
    )
    assert said(document) == [("Ana Ruiz", "Rent is 900")] and "without a timestamp" in document.warnings[0]
    with pytest.raises(NotContent):
        day(joined)


def test_direct_messages_are_named_for_their_members():
    files = slack_export({"dms.json": [{"id": "D01", "members": ["U01", "U02"]}], "D01/2024-03-01.json": [post("Hi")]})
    assert read_slack(zipped(files)).sections[0].headings == ("Direct messages of Ana Ruiz, Bo Lind",)


@pytest.mark.parametrize("key", ["users.json", "channels.json", "integration_logs.json"])
def test_listings_are_not_content(key):
    file = unpacked(slack_export({}), key)
    assert is_slack(file)
    with pytest.raises(NotContent):
        read_slack(file)


def test_other_json_and_archives_are_not_slack():
    table = json.dumps([{"id": "U100", "name": "Ana", "ts": 1709283600}]).encode()
    assert not any(map(is_slack, [File("users.json", table), File(DAY, table), zipped({"users.json": table})]))
    assert companions(f"x/{DAY}", {"x/users.json", "x/channels.json", "users.json"}) == [
        "x/users.json",
        "x/channels.json",
    ]
    assert companions(DAY, {"users.json"}) == companions("ops/notes.json", {"users.json", "channels.json"}) == []


def test_damage_fails_with_its_cause():
    files = slack_export(THREAD)
    for file in (File(DAY, files[DAY][:-20]), File("export.zip", zipped(files).data[:-40])):
        assert is_slack(file)
        with pytest.raises(InvalidInput, match="corrupt"):
            read_slack(file)
    document = read_slack(unpacked(files | {"users.json": b"[{"}))
    assert document.sections[0].speaker == "U01" and "users.json is corrupt" in document.warnings[0]
