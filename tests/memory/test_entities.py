import pytest

from tenure import Conflict


def test_spellings_are_one_entity_and_near_misses_are_two(own):
    assert len({own.add_entity("Organization", name).id for name in ("QZX", "qzx", "QZX Ltd.")}) == 1
    others = [("Service", "db-prod-1"), ("Service", "db-prod-2"), ("Service", "Mercury"), ("Person", "Mercury")]
    assert len({own.add_entity(*pair).id for pair in others}) == 4
    assert [entity.name for entity in own.entities("Party", "Qzx, Inc")] == ["QZX"]


def test_namesakes_with_keys_are_never_guessed_between(own):
    first, second = (own.add_entity("Person", "Sam", key=key) for key in ("e1", "e2"))
    with pytest.raises(Conflict, match=first.id):
        own.assert_fact(("Person", "Sam"), "role", "cook")
    own.assert_fact(second, "role", "cook")
    assert (own.get(first).attributes, own.get(second).attributes) == ({}, {"role": "cook"})


def test_a_key_can_be_renamed_and_renamed_back(own, stored):
    seen = [own.add_entity("Team", name, key="t1") for name in ("Ops", "Platform", "Ops", "Ops")]
    assert [team.name for team in seen] == ["Ops", "Platform", "Ops", "Ops"]
    assert (len({team.id for team in seen}), seen[-1].aliases, stored("Name")) == (1, ["Platform"], 3)


def test_the_longest_names_fit_the_indexes(own):
    for name in ("支" * 500, "\ufdfa" * 500, "🚀"):
        assert own.entities(name=name) == [] and own.add_entity("Topic", name).name == name
        assert len(own.entities(name=name)) == 1
