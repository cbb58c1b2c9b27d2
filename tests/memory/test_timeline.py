from hypothesis import given
from hypothesis import strategies as st

from tenure.memory.clusters import Clusters
from tenure.memory.timeline import periods
from tenure.ontology.pack import shipped_pack
from tenure.ontology.records import Fact, Stated
from tenure.ontology.rules import Ontology
from tenure.ontology.times import FOREVER

CORE = Ontology(shipped_pack("core"))
USUAL = {"space": "s", "audience": "a", "author": "ana", "trust": "trusted", "subject_id": "e", "predicate": "owned_by"}


def stated(*changes):
    return [
        Stated(fact=Fact(**USUAL | {"id": str(n), "object_id": str(n), "text": "", "known_from": n} | change))
        for n, change in enumerate(changes)
    ]


def ends(*changes):
    return [
        period.end for period in sorted(periods(CORE, stated(*changes), Clusters()), key=lambda period: period.fact.id)
    ]


def test_a_fact_ends_at_its_own_end_or_where_the_next_begins():
    assert ends({"valid_from": 5, "valid_to": 6}, {"valid_from": 9}, {"valid_from": 1, "valid_to": 7}) == [
        6,
        FOREVER,
        5,
    ]


def test_only_a_rival_ends_a_fact():
    for other in ({"subject_id": "f"}, {"predicate": "tier"}, {"trust": "untrusted"}):
        assert ends({"valid_from": 1}, {"valid_from": 5} | other) == [FOREVER, FOREVER]
    assert ends(*({"valid_from": at, "predicate": "depends_on"} for at in (1, 5))) == [FOREVER, FOREVER]


def test_facts_from_one_date_both_stand_until_a_later_one():
    assert ends({"valid_from": 1}, {"valid_from": 1}, {"valid_from": 5}) == [5, 5, FOREVER]


def test_an_end_that_another_author_stated_is_disputed_and_not_cut_short():
    first, second = periods(
        CORE, stated({"valid_from": 1, "valid_to": 7}, {"valid_from": 5, "author": "bo"}), Clusters()
    )
    assert (first.end, first.rivals_at(4), first.rivals_at(6), second.rivals_at(7)) == (7, [], [second], [])


@given(st.lists(st.integers(0, 9), min_size=1, unique=True), st.integers(0, 9))
def test_there_is_one_owner_at_a_time_whatever_the_order_of_arrival(starts, as_of):
    found = periods(CORE, stated(*({"valid_from": start} for start in starts)), Clusters())
    begun = [(start, n) for n, start in enumerate(starts) if start <= as_of]
    assert [period.fact.known_from for period in found if period.holds(as_of)] == ([max(begun)[1]] if begun else [])
