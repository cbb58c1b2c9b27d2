"""Decision records that come, change and go, through the server."""

import random


def record(title, head="Status: Accepted", decision="Do so."):
    return f"# {title}\n\n{head}\n\n## Context\n\nJobs get lost.\n\n## Decision\n\n{decision}\n"


def test_links_are_those_of_the_current_records_whatever_came_before(own):
    chance, replaces = random.Random(6), {}
    for _ in range(14):
        edits = {number: chance.choice([None, *range(1, 7)]) for number in chance.sample(range(1, 7), 2)}
        replaces |= edits
        own.add_documents(
            [
                {"key": f"adr-{n}", "text": record(f"ADR {n}: Plan", f"Status: Accepted\nAmends: {old or 'none'}")}
                for n, old in edits.items()
            ]
        )
        stored = {(one.key, old.key) for one in own.decisions() for old in one.amends}
        assert stored == {
            (f"adr-{new}", f"adr-{old}") for new, old in replaces.items() if old in replaces and replaces[old] != new
        }
