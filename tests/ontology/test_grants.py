import pytest

from tenure import Forbidden, InvalidInput
from tenure.ontology.grants import Agent, check_grant, covers


def agent(**grants):
    return Agent(id="agt_1", name="bot", **grants)


def test_a_wildcard_covers_only_the_spaces_below():
    spaces = ["customer/1", "customer/1/mail", "customer", "customers/1", "eng", "eng/a"]
    assert [space for space in spaces if covers(["customer/*", "eng"], space)] == [
        "customer/1",
        "customer/1/mail",
        "eng",
    ]
    assert all(covers(["*"], space) for space in spaces)


@pytest.mark.parametrize("grant", ["", "en*", "*/a", "a/*/b", "/a", "a/", "a//b", "a\n", " a", "x" * 201])
def test_a_malformed_grant_is_refused(grant):
    with pytest.raises(InvalidInput):
        check_grant(grant)


def test_the_default_space_is_the_only_writable_one_or_else_main():
    assert [agent(write=write).space_to_write(None) for write in (["eng"], ["*"], ["eng", "main"])] == [
        "eng",
        "main",
        "main",
    ]
    for write in (["eng", "ops"], ["customer/*"]):
        with pytest.raises(Forbidden, match="Name a space"):
            agent(write=write).space_to_write(None)


def test_tool_grants():
    bot = agent(tools=["fs.*", "mail.read"])
    assert [bot.may_call(tool) for tool in ("fs.write", "mail.read", "mail.send", "fsx", "FS.read")] == [1, 1, 0, 0, 0]
