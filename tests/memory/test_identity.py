from concurrent.futures import ThreadPoolExecutor

import pytest

from tenure import Conflict, Forbidden, InvalidInput

K8S, KUBERNETES = ("Technology", "K8s"), ("Technology", "Kubernetes")


def texts(client, entity):
    return sorted(fact.text for fact in client.facts(entity))


def test_one_organisation_in_several_writes_and_spellings_is_one_entity(own):
    own.add_entity("Organization", "QZX")
    own.assert_fact(("Person", "Ana"), "works_at", ("Organization", "qzx"))
    own.assert_fact(("Organization", "QZX Ltd."), "country", "NZ")
    own.decide("Renew the contract", about=[("Organization", "QZX")])
    own.remember("The invoice from QZX Ltd. is overdue.")
    assert [(one.name, one.attributes) for one in own.entities("Organization")] == [("QZX", {"country": "NZ"})]


def test_like_names_and_namesakes_of_another_type_stay_apart(own):
    pairs = [("Service", "db-prod-1"), ("Service", "db-prod-2"), ("Place", "Oman"), ("Person", "Roman")]
    pairs += [("Person", "Mercury"), ("Service", "Mercury")]
    assert len({own.add_entity(*pair).id for pair in pairs}) == len(own.entities()) == 6
    assert own.matches() == []


def test_undoing_a_merge_gives_each_its_own_facts_and_keeps_the_later_ones(own):
    own.assert_fact(K8S, "version", "1.30")
    own.assert_fact(KUBERNETES, "owned_by", ("Team", "Platform"))
    own.decide("Pin the control plane", about=[K8S])
    merged = own.merge(K8S, KUBERNETES)
    assert (merged.name, merged.aliases, own.entities("Technology")) == ("Kubernetes", ["K8s"], [merged])
    own.assert_fact(K8S, "url", "https://example.org")
    own.assert_fact(merged, "status", "live")
    assert len(texts(own, K8S)) == 4
    assert texts(own, K8S) == texts(own, KUBERNETES)
    assert [one.title for one in own.decisions(about=KUBERNETES)] == ["Pin the control plane"]
    assert "Pin the control plane" in own.context("Upgrade Kubernetes").prompt

    assert own.unmerge(K8S).name == "K8s"
    assert texts(own, K8S) == ["K8s has url: https://example.org", "K8s has version: 1.30"]
    assert texts(own, KUBERNETES) == ["Kubernetes has status: live", "Kubernetes is owned by Platform"]
    assert own.decisions(about=KUBERNETES) == []


def test_a_merge_holds_only_in_the_spaces_where_it_was_made(mem, own, agent, space):
    both = agent(write=[space, f"{space}-b"], trusted=True)
    for where in (space, f"{space}-b"):
        for entity in (K8S, KUBERNETES):
            both.add_entity(*entity, space=where)
    both.merge(K8S, KUBERNETES, space=f"{space}-b")
    assert (len(both.entities()), len(own.entities()), own.matches(merged=True)) == (1, 2, [])


def test_an_alias_resolves_and_can_be_taken_back(own):
    acme = own.add_entity("Organization", "Acme", aliases=["Falcon"])
    assert own.assert_fact(("Organization", "Falcon"), "country", "NL").subject.id == acme.id
    with pytest.raises(Conflict, match="merge"):
        own.add_entity("Organization", "Zenith", aliases=["Falcon"])
    assert own.unmerge(("Organization", "Falcon")).attributes == {"country": "NL"}


def test_an_identifying_value_joins_spellings_and_parts_namesakes(own):
    def add(name, email):
        return own.add_entity("Person", name, attributes={"email": email}).id

    first = own.add_entity("Person", "Sam Reed").id
    assert add("Sam Reed", "sam@example.org") == add("Samuel Reed", "SAM@example.org") == first
    assert add("Sam Reed", "other@example.org") != first
    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(add, [f"Kim {letter * 5}" for letter in "abcdef"], ["kim@example.org"] * 6))) == 1


def test_a_certain_match_is_merged_and_a_likely_one_waits(own):
    first = own.add_entity("Organization", "Norvik International Shipping")
    assert own.add_entity("Organization", "Norvik Intl. Shipping").id == first.id
    own.add_entity("Person", "Ana Silva")
    own.add_entity("Person", "Silva, Ana")
    own.add_entity(*KUBERNETES)
    own.add_entity(*K8S)
    person, technology = own.matches()
    own.merge(person.entity, person.into)
    own.dismiss_match(technology)
    assert (own.matches(), len(own.matches(merged=True)), len(own.entities())) == ([], 2, 4)


def test_an_untrusted_agent_can_only_suggest_a_merge(own, agent, space):
    bot, pair = agent(write=space), [("Team", "Red"), ("Team", "Crimson")]
    for team in pair:
        own.add_entity(*team)
    for _ in range(2):
        bot.merge(*pair)
    [suggestion] = own.matches()
    assert len(own.entities()) == 2
    with pytest.raises(Forbidden):
        bot.dismiss_match(suggestion)
    own.merge(*pair)
    with pytest.raises(Forbidden):
        bot.unmerge(pair[0])


def test_entities_of_unlike_types_cannot_be_merged(own):
    with pytest.raises(InvalidInput, match="cannot be one"):
        own.merge(own.add_entity("Person", "Mercury"), own.add_entity("Service", "Mercury"))
