from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import InvalidInput
from tenure.ontology import times


def test_a_time_without_a_zone_is_utc():
    assert len(set(map(times.parse, ["2026-03-02", "2026-03-02T00:00Z", " 2026-03-02T09:00+09:00 "]))) == 1


@given(st.datetimes(timezones=st.just(UTC)))
def test_every_time_survives_exactly(moment):
    instant = times.parse(moment.isoformat())
    assert times.to_datetime(instant) == moment and times.BEGINNING < instant < times.LATEST


@pytest.mark.parametrize("written", ["", "yesterday", "2026-02-30", "0001-01-01T00:00+09:00", 1772409600, None])
def test_what_is_not_a_time_is_refused(written):
    with pytest.raises(InvalidInput, match="ISO 8601"):
        times.parse(written)


def test_now_never_repeats():
    instants = [times.now() for _ in range(1000)]
    assert instants == sorted(set(instants))
