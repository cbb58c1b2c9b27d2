"""Random histories, held against a model that shares no code with the product.

The model works day by day: for each day it asks which facts have begun and not been stopped by then.
"""

import uuid
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

SERVICES, TEAMS, SPACES = ["alpha", "bravo", "delta"], ["Red", "Green", "Blue"], ["one", "two"]
DAYS = range(4)
READERS = [("one",), ("two",), ("one", "two")]
QUESTION = 'q{n}: facts(entity: {{type: "Service", name: "{name}"}}, asOf: "{day}", knownAt: $at) {{ nodes {{ id }} }}'

services, teams, spaces, days = map(st.sampled_from, (SERVICES, TEAMS, SPACES, DAYS))


def dated(day):
    return date(2024, 1, 1) + timedelta(days=day)


@dataclass(frozen=True)
class Said:
    id: str
    space: str
    subject: str
    predicate: str
    object: str
    start: int
    trusted: bool


class Model:
    """What a reader of some spaces knows after a log of events."""

    def __init__(self, log, readable):
        self.facts, self.ends, merges = {}, {}, []
        for kind, space, detail in log:
            if space not in readable:
                continue
            if kind == "assert":
                self.facts[detail.id] = detail
            elif kind == "retract":
                del self.facts[detail]
            elif kind == "end":
                self.ends[detail[0]] = detail[1]
            elif kind == "merge":
                merges.append((space, *detail))
            elif kind == "unmerge":
                merges = [merge for merge in merges if merge[:2] != (space, detail)]
        self.into = {}
        for _, name, into in merges:
            if name not in self.into and self.root(into) != name:
                self.into[name] = into

    def root(self, name):
        return self.root(self.into[name]) if name in self.into else name

    def holding(self, subject, day):
        begun = [
            one for one in self.facts.values() if self.root(one.subject) == self.root(subject) and one.start <= day
        ]
        running = [
            one
            for one in begun
            if self.ends.get(one.id, 99) > day and not any(self.stops(other, one) for other in begun)
        ]
        return {one.id for one in running if not any(self.outranks(other, one) for other in running)}

    def competes(self, a, b):
        return a.predicate == b.predicate and (a.predicate == "owned_by" or self.root(a.object) == self.root(b.object))

    def stops(self, later, one):
        return self.competes(later, one) and later.start > one.start and later.trusted >= one.trusted

    def outranks(self, other, one):
        return (
            self.competes(other, one)
            and other.trusted > one.trusted
            and self.root(other.object) != self.root(one.object)
        )


def test_facts_agree_with_a_plain_model_at_every_pair_of_times(mem, agent):
    checked = set()

    class Histories(RuleBasedStateMachine):
        @initialize()
        def begin(self):
            self.prefix, self.log, self.moments = f"model-{uuid.uuid4().hex[:8]}", [], []
            self.writers = {space: agent(write=f"{self.prefix}/{space}", trusted=True) for space in SPACES}
            self.readers = {one: agent(read=[f"{self.prefix}/{space}" for space in one]) for one in READERS}
            for writer in self.writers.values():
                for name in SERVICES + TEAMS:
                    writer.add_entity("Service" if name in SERVICES else "Team", name)
            self.state("one", "alpha", "Red", 1, True)

        def note(self, *event):
            self.log.append(event)
            self.moments.append(datetime.now(UTC))
            checked.add(event[0])

        def standing(self):
            return list(Model(self.log, SPACES).facts.values())

        def assert_fact(self, space, subject, predicate, object, day, trusted):
            ref = ("Team" if object in TEAMS else "Service", object)
            trust = "trusted" if trusted else "untrusted"
            fact = self.writers[space].assert_fact(
                ("Service", subject), predicate, ref, valid_from=dated(day), trust=trust
            )
            said = (space, subject, predicate, object, day)
            same = [
                one.id for one in self.standing() if one == Said(one.id, *said, one.trusted) and one.trusted >= trusted
            ]
            if same:
                assert fact.id in same
            else:
                self.note("assert", space, Said(fact.id, *said, trusted))

        @rule(space=spaces, subject=services, team=teams, day=days, trusted=st.sampled_from([True, True, False]))
        def state(self, space, subject, team, day, trusted):
            self.assert_fact(space, subject, "owned_by", team, day, trusted)

        @rule(space=spaces, team=teams, day=days)
        def hand_over(self, space, team, day):
            self.assert_fact(space, "alpha", "owned_by", team, day, True)

        @rule(space=spaces, subject=services, other=services, day=days)
        def depend(self, space, subject, other, day):
            self.assert_fact(space, subject, "depends_on", other, day, True)

        @precondition(lambda self: self.standing())
        @rule(pick=st.integers(0, 20))
        def retract(self, pick):
            fact = self.standing()[pick % len(self.standing())]
            self.writers[fact.space].retract_fact(fact.id)
            self.note("retract", fact.space, fact.id)

        @precondition(lambda self: self.standing())
        @rule(pick=st.integers(0, 20), day=days)
        def end(self, pick, day):
            fact = self.standing()[pick % len(self.standing())]
            if fact.start < day < Model(self.log, SPACES).ends.get(fact.id, 99):
                self.writers[fact.space].end_fact(fact.id, dated(day))
                self.note("end", fact.space, (fact.id, day))

        @rule(space=spaces, pair=st.permutations(SERVICES) | st.permutations(TEAMS))
        def merge(self, space, pair):
            type, model = "Service" if pair[0] in SERVICES else "Team", Model(self.log, [space])
            self.writers[space].merge((type, pair[0]), (type, pair[1]))
            if model.root(pair[0]) != model.root(pair[1]):
                self.note("merge", space, (model.root(pair[0]), pair[1]))

        @rule(space=spaces, pick=st.integers(0, 20))
        def unmerge(self, space, pick):
            if merged := list(Model(self.log, [space]).into):
                name = merged[pick % len(merged)]
                self.writers[space].unmerge(("Service" if name in SERVICES else "Team", name))
                self.note("unmerge", space, name)

        def teardown(self):
            asked = [(name, day) for name in SERVICES for day in DAYS]
            fields = [QUESTION.format(n=n, name=name, day=dated(day)) for n, (name, day) in enumerate(asked)]
            for known, moment in enumerate(getattr(self, "moments", ()), 1):
                for readable, reader in self.readers.items():
                    model = Model(self.log[:known], readable)
                    data = reader.graphql(f"query($at: Time) {{ {' '.join(fields)} }}", {"at": moment.isoformat()})
                    got = {one: {fact["id"] for fact in data[f"q{n}"]["nodes"]} for n, one in enumerate(asked)}
                    assert got == {one: model.holding(*one) for one in asked}, (readable, self.log[:known])

    few = settings(
        max_examples=8, stateful_step_count=14, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(Histories, settings=few)
    assert checked == {"assert", "retract", "end", "merge", "unmerge"}
