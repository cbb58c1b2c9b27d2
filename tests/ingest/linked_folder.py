"""A folder that leaves each kind of record and edge that files can: facts, links, replies and a rename."""

from tests.ingest.mails import BO, mail

SPACE = "files"
FILES = {
    "units.csv": "Unit,Crew,Tier\nsorter,Nightshift,1\n",
    "units.mapping.yaml": (
        "type: Service\nname: Unit\nattributes: {tier: Tier}\nrelations: {owned_by: {type: Team, name: Crew}}\n"
    ),
    "minutes.md": "The sorter service depends on the scanner service. We agreed to close the canteen on Sundays.",
    "jams.md": "When the conveyor jams at night, follow [[Xq17]] before waking anyone.",
    "draft.md": "Turn the blue dial twice, then hum.",
    "ask.eml": str(mail("Which cupboard holds the spare fuses?")),
    "answer.eml": str(mail("The green one, since spring.", 2, answers=[1], sender=BO, subject="Yes")),
}


def ingest_linked(client, folder, space=SPACE):
    folder.mkdir()
    for key, text in FILES.items():
        (folder / key).write_text(text)
    client.ingest(folder, space=space)
    (folder / "draft.md").rename(folder / "Xq17.md")
    client.ingest(folder, space=space)


def check_linked(client, folder, space=SPACE):
    """What was read from the folder is all there, and the folder is known to be unchanged."""
    facts = client.facts(("Service", "sorter"), spaces=[space])
    grounds = {one.predicate: client.why(one) for one in facts}
    places = {predicate: (why.sources[0].key, why.passages[0].place) for predicate, why in grounds.items()}
    row = ("units.csv", "row 2")
    assert places == {"owned_by": row, "tier": row, "depends_on": ("minutes.md", None)}
    assert [one.key for one in client.decisions(spaces=[space])] == ["minutes.md"]
    for task, key in (("The conveyor jams at night", "Xq17.md"), ("Where are the spare fuses?", "answer.eml")):
        items = client.context(task, spaces=[space]).items
        assert [bool(one.explanation.path) for one in items if one.key == key] == [True]
    report = client.ingest(folder, space=space)
    assert (report.added, report.updated, report.unchanged) == (0, 0, 6)
