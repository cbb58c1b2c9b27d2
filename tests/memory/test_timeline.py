from hypothesis import given
from hypothesis import strategies as st

from tenure.memory.timeline import periods
from tenure.ontology.pack import shipped_pack
from tenure.ontology.records import Fact
from tenure.ontology.rules import Ontology
from tenure.ontology.times import FOREVER

CORE = Ontology(shipped_pack("core"))
USUAL = {"space": "s", "audience": "a", "author": "ana", "trust": "trusted", "subject_id": "e", "predicate": "owned_by"}


def stated(*changes):
    return [
        Fact(**USUAL | {"id": str(n), "object_id": str(n), "text": "", "known_from": n} | change)
        for n, change in enumerate(changes)
    ]


def ends(*changes):
    return [period.end for period in sorted(periods(CORE, stated(*changes)), key=lambda period: period.fact.id)]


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


def test_from_one_date_an_author_corrects_only_themselves():
    assert ends({"valid_from": 1}, {"valid_from": 1}) == [1, FOREVER]
    assert ends({"valid_from": 1}, {"valid_from": 1, "author": "bo"}, {"valid_from": 5}) == [5, 5, FOREVER]


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(0, 9))
def test_one_author_has_one_owner_at_a_time(starts, as_of):
    found = periods(CORE, stated(*({"valid_from": start} for start in starts)))
    begun = [(start, n) for n, start in enumerate(starts) if start <= as_of]
    assert [period.fact.known_from for period in found if period.holds(as_of)] == ([max(begun)[1]] if begun else [])
