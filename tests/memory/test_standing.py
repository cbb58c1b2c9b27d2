import pytest

from tenure.graph.decisions import Linked, Neighbour
from tenure.memory.standing import standing
from tenure.ontology.records import DecisionVersion


def decision(key, trust="trusted", **history):
    names = dict.fromkeys(("id", "decision_id", "key", "title", "space", "audience", "author"), key)
    times = tuple(history.values())
    return DecisionVersion(
        **names, trust=trust, known_from=0, valid_from=times[0], statuses=tuple(history), status_times=times
    )


def followed(old, new, as_of, relation="supersedes", trust="trusted"):
    link = Neighbour(version=new, relation=relation, later=True, trust=trust, audience="link")
    return standing(Linked(version=old, neighbours=(link,)), as_of)


OLD, NEW = decision("old", accepted=1), decision("new", proposed=3, accepted=5)


def test_a_decision_ends_when_its_successor_is_adopted():
    before, after = followed(OLD, NEW, 4), followed(OLD, NEW, 5)
    assert (before.in_force, before.superseded_by, before.ended_at) == (True, (), None)
    assert (after.status, after.superseded_by, after.ended_at) == ("superseded", (NEW,), 5)
    assert after.audiences == {"old", "new", "link"}


@pytest.mark.parametrize(
    ("new", "link"),
    [
        (decision("new", proposed=3), {}),
        (decision("new", rejected=3), {}),
        (decision("new", "untrusted", accepted=3), {}),
        (NEW, {"trust": "untrusted"}),
    ],
)
def test_a_successor_without_force_changes_nothing(new, link):
    result = followed(OLD, new, 9, **link)
    assert (result.in_force, result.superseded_by) == (True, ())


@pytest.mark.parametrize("relation", ["amends", "extends", "partly_supersedes"])
def test_an_amended_decision_stays_in_force(relation):
    result = followed(OLD, NEW, 9, relation)
    assert (result.in_force, result.amended_by, result.superseded_by) == (True, (NEW,), ())


def test_a_record_edited_to_say_superseded_held_until_then():
    assert [followed(decision("old", superseded=1), NEW, at).status for at in (2, 6)] == ["accepted", "superseded"]


def test_the_end_of_a_successor_revives_nothing_and_a_rejection_stays():
    assert followed(OLD, decision("new", accepted=3, deprecated=5), 9).status == "superseded"
    assert followed(decision("old", rejected=1), NEW, 9).status == "rejected"


def test_a_decision_is_not_in_force_before_it_begins():
    alone = Linked(version=decision("new", accepted=5), neighbours=())
    assert [standing(alone, at).in_force for at in (4, 5)] == [False, True]
