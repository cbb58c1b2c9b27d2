import asyncio

import pytest

from tenure.ingest.document import Named
from tenure.ingest.patterns import Setting, find
from tenure.ontology.names import normalise
from tenure.ontology.pack import Pack, shipped_packs
from tenure.ontology.rules import Ontology
from tenure.server.assembly import load_models
from tenure.server.settings import Settings

PLANT = {
    "name": "plant",
    "types": {"Machine": {}},
    "relations": {
        "serviced_by": {"domain": "Machine", "range": "Party"},
        "feeds": {"domain": "Machine", "range": "Machine"},
        "spare_for": {"phrase": "is a spare part for", "domain": "Product", "range": "Machine"},
    },
}
ONTOLOGY = Ontology(*shipped_packs(), Pack.model_validate(PLANT))
KNOWN = [
    Named("Service", "billing"),
    Named("Service", "Ledger"),
    Named("Team", "Payments"),
    Named("Person", "Ana Silva"),
    Named("Machine", "Press 4"),
    Named("Product", "Belt B2"),
]


@pytest.fixture(scope="module")
def read():
    models = load_models(Settings())

    async def found(text, speaker):
        [names] = await models.recognise([text])
        guesses = {normalise(name.text): name.type for name in names if name.type}
        return (await find(models, ONTOLOGY, [(Setting(text, speaker, KNOWN, guesses), True)]))[0]

    yield lambda text, speaker=None: asyncio.run(found(text, speaker))
    models.close()


def facts(found):
    return "; ".join(f"{one.subject.name} {one.predicate} {one.object.name}" for one in found.statements)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Billing is owned by the Payments team.", "billing owned_by Payments"),
        ("Payments owns billing and Ledger.", "billing owned_by Payments; Ledger owned_by Payments"),
        ("The checkout service depends on Redis.", "checkout depends_on Redis"),
        ("- **Ledger** relies on [Kafka](https://example.com/k) (since May 2).", "Ledger depends_on Kafka"),
        ("`billing` uses PostgreSQL for invoices.", "billing uses PostgreSQL"),
        ("Ana Silva leads the Platform team.", "Platform led_by Ana Silva"),
        ("Ana Silva is a member of Payments.", "Ana Silva member_of Payments"),
        ("Ana Silva reports to John Baker.", "Ana Silva reports_to John Baker"),
        ("Ledger, which uses Redis, is slow.", "Ledger uses Redis"),
        ("Ledger is a small service. It depends on billing.", "Ledger depends_on billing"),
        ("Norte Foods is a company based in Lisbon.", "Norte Foods located_in Lisbon"),
        ("Press 4 is serviced by the Night Shift team.", "Press 4 serviced_by Night Shift"),
        ("The Kiln machine feeds Press 4.", "Kiln feeds Press 4"),
        ("Belt B2 is a spare part for Press 4.", "Belt B2 spare_for Press 4"),
    ],
)
def test_a_relation_is_found(read, text, expected):
    assert facts(read(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Ledger does not use Redis.",
        "Ledger no longer depends on billing.",
        "Does Ledger use Redis?",
        "Ledger might use Redis.",
        "Ledger will use Redis.",
        "Ledger used Redis.",
        "Ledger used to depend on billing.",
        "Ledger was owned by Payments.",
        "If Ledger uses Redis, restart it.",
        "I think Ledger uses Redis.",
        "John insists that Ledger uses Redis.",
        "Check that Ledger uses Redis.",
        "Ledger uses Redis or Memcached.",
        "Ledger uses Redis (not yet in production).",
        "Ledger uses Redis keys.",
        "Ledger is owned by Payments and Ana Silva.",
        "Ledger's successor uses Redis.",
        "Ana Silva is a former member of Payments.",
        "`Ledger uses Redis` is the title.",
        "> Ledger uses Redis.",
        "~~Ledger uses Redis.~~",
        "Ledger reports to Payments.",
        "Customers use Ledger.",
        "I work on Ledger.",
    ],
)
def test_what_is_not_asserted_or_does_not_fit_gives_no_fact(read, text):
    assert facts(read(text)) == ""


def test_i_is_the_speaker_and_the_span_is_the_sentence(read):
    text = "Hello all. I work on Ledger. Ask me anything."
    [found] = read(text, "Rui Costa").statements
    assert (found.subject, found.object) == (Named("Person", "Rui Costa"), Named("Service", "Ledger"))
    assert text[found.start : found.end] == "I work on Ledger."


@pytest.mark.parametrize(
    "text",
    [
        "We agreed to freeze deploys on Fridays.",
        "It was decided that invoices are kept for seven years.",
        "After a long debate, the team decided not to rewrite the app.",
        "We have decided to retry if the bank times out.",
        "Ana Silva chose Postgres over MySQL.",
        "We settled on weekly releases.",
        "We'll go with Kafka for events.",
        "We are going to drop support for Windows 7.",
        "**Decision:** ship the beta in March.",
        "The decision was to keep the monolith.",
    ],
)
def test_a_decision_is_found(read, text):
    assert read(f"We met on Monday. {text}").decisions == [(18, 18 + len(text))]


@pytest.mark.parametrize(
    "text",
    [
        "We have not decided to rewrite the app.",
        "We haven't agreed on a date.",
        "Have we agreed to freeze deploys?",
        "If we decided to rewrite it, it would take a year.",
        "I think we agreed to freeze deploys.",
        "John says we agreed to freeze deploys.",
        "We initially decided to use MySQL.",
        "We had decided to use MySQL.",
        "We agreed with the auditor.",
        "It will be decided on Monday.",
        "Napoleon decided to march east.",
        "We will use Kafka if the trial goes well.",
        "In this tutorial we will use Kafka.",
        "We will see how it goes.",
        "Decision: still to be made by Friday.",
    ],
)
def test_what_is_open_or_hearsay_is_no_decision(read, text):
    assert read(text).decisions == []
