"""Puts any model's cosines on the default model's scale, where unrelated texts score about zero."""

import hashlib
import json
from collections.abc import Sequence

from tenure.models.embedder import Embedder, Vectors, normalised

# Each is a question and a statement, all invented. They share nothing but their form, so their mean is what a model
# gives every text. A third are long and titled, as passages are. Editing them changes the fingerprint.
_UNRELATED = (
    ("how long should rye bread proof", "The glacier retreated two hundred metres in a single decade."),
    ("Who won the cup final last spring?", "A violin's tone depends on the thickness of its spruce top."),
    ("Why do cats purr?", "Tenants must give thirty days of written notice before leaving."),
    ("Book a hotel near the station", "Sam: I finally finished painting the fence, and my arms ache!"),
    ("What is the derivative of a logarithm?", "Quarterly revenue rose 4% on stronger sales of garden furniture."),
    ("When did the canal open?", "Take one tablet twice a day with food, and avoid grapefruit."),
    ("symptoms of iron deficiency", "The compiler warns when a variable is assigned but never read."),
    ("Which planet has the most moons?", "She was born in a fishing village and became its first mayor."),
    ("Fix the leaking tap upstairs", "Octopuses have three hearts, and they taste with their arms."),
    ("Is the museum open on Mondays?", "The striker was sent off in the second half for a late tackle."),
    ("How do I cast on in knitting?", "Whisk the yolks with sugar until pale, then fold in the flour."),
    ("Where are the spare keys?", "The treaty ended a war that had lasted for eleven years."),
    ("What did the jury conclude?", "Heavy rain is expected on the coast, clearing by the evening."),
    ("Summarise the novel's last chapter", "Every prime greater than three is next to a multiple of six."),
    ("best soil for growing tomatoes", "Thanks so much, that sounds great. See you at the weekend."),
    ("Can a pension be paid abroad?", "The film follows two sisters who inherit a failing circus."),
    (
        "In what year was the founder of Halden Motors born?",
        "Orrin Vale: Orrin Vale (born 3 June 1951) is a Canadian architect and teacher. He is best known for the "
        "public library in Moncton, which won a national prize in 1988. He retired in 2014.",
    ),
    (
        "Are Tessaly and Port Brannock in the same country?",
        "Lesser reed moth: The lesser reed moth is a species in the family Crambidae. It is found in Kenya and "
        "Tanzania. The wingspan is about 22 mm, and the larvae feed on grasses.",
    ),
    (
        "Which actress starred in both The Salt Road and Winter Guests?",
        "Battle of Kerrow: The Battle of Kerrow was fought on 9 October 1643 between two rival armies. It ended in "
        "a retreat across the moor, and the town surrendered a week later.",
    ),
    (
        "What is the population of the city where Ines Duarte studied?",
        "Paper Lanterns (album): Paper Lanterns is the second studio album by a Swedish jazz trio. It was released "
        "in 2007 and reached number 14 on the national chart.",
    ),
    (
        "Which magazine was started first, Harbour Life or The Angler?",
        "Nandpur: Nandpur is a village in the north of India, 40 km from the district capital. At the 2011 census "
        "it had 2,310 inhabitants, most of whom grow wheat and sugar cane.",
    ),
    (
        "Should the mobile app cache images on the device?",
        "Travel policy > Expenses: Submit receipts within 30 days. Economy class applies to flights under six "
        "hours. A manager must approve any claim above 500 euros before it is paid.",
    ),
    (
        "Upgrade the build server to the new release",
        "Warehouse handbook > Safety: Forklifts have right of way in the marked lanes. Wear a high-visibility vest "
        "at all times, and report spills to the shift lead before cleaning them up.",
    ),
    (
        "What did Priya say about her trip to Lisbon in May?",
        "Design notes > Rendering: The engine draws each frame in two passes. We considered a single pass, but "
        "shadows flickered on older hardware, so we accepted the extra cost.",
    ),
)


class Calibrated(Embedder):
    """Adds each role's prefix, and takes away the direction that the model gives to all texts in that role."""

    def __init__(self, model: Embedder, query_prefix: str, passage_prefix: str) -> None:
        self._model = model
        self._query_prefix, self._passage_prefix = query_prefix, passage_prefix
        identity = json.dumps([model.fingerprint, query_prefix, passage_prefix, _UNRELATED])
        self.fingerprint = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.probe, self.dimensions, self.concurrency = model.probe, model.dimensions, model.concurrency
        self.reads = max(1, model.reads - model.size(query_prefix))
        self._query_mean = self._raw(query_prefix, [question for question, _ in _UNRELATED]).mean(axis=0)
        self._passage_mean = self._raw(passage_prefix, [statement for _, statement in _UNRELATED]).mean(axis=0)

    def size(self, text: str) -> int:
        return self._model.size(text)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return normalised(self._raw(self._passage_prefix, texts) - self._passage_mean)

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return normalised(self._raw(self._query_prefix, texts) - self._query_mean)

    def _raw(self, prefix: str, texts: Sequence[str]) -> Vectors:
        return self._model.embed([prefix + text for text in texts])
