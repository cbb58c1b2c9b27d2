import json
from datetime import UTC, datetime

from tenure import Entity
from tenure.cli.output import complain, show_json, show_list, show_record

NAME = "[bold]x[/nope] :smile: \x1b[2J\x9b\u202e"
SHOWN = "[bold]x[/nope] :smile: \\x1b[2J\\x9b\\u202e"
ENTITY = Entity("ent_1", "Service", ["Service"], NAME, None, [], {})


def test_users_text_is_neither_markup_nor_a_terminal_command(capsys):
    show_list([ENTITY], "id name", as_json=False)
    show_record(ENTITY)
    complain(f"{NAME}\n  second line")
    out, err = capsys.readouterr()
    assert out.count(SHOWN) == 2
    assert err == f"Error: {SHOWN} second line\n"


def test_json_keeps_the_text_exactly(capsys):
    show_json([ENTITY, datetime(2026, 3, 2, tzinfo=UTC)])
    out = capsys.readouterr().out
    assert out.replace("\n", "").isprintable()
    assert json.loads(out) == [vars(ENTITY), "2026-03-02T00:00:00+00:00"]
