import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.ontology.likeness import MAX_TERMS, compare, match_terms

CERTAIN = [
    ("Norvik Aktiebolag", "Norvik"),
    ("AB Norvik", "Norvik AB"),
    ("Norvik A/S", "Norvik"),
    ("Kabushiki Kaisha Torimoto", "Torimoto K.K."),
    ("Quelmar S.A. de C.V.", "Quelmar"),
    ("Brodex Sp. z o.o.", "Brodex"),
    ("Tannhof GmbH & Co. KGaA", "Tannhof"),
    ("青岚科技有限公司", "青岚科技"),
    ("ООО Берёзка", "Berezka LLC"),
    ("Grünhöfer Bau", "Gruenhoefer Bau GmbH"),
    ("Acme Ltd., Leeds, GB", "Acme"),
    ("Acme, Inc., 12 Mill Road, Dayton", "Acme Corp"),
    ("Acme c/o Brill & Partners LLP", "Acme"),
    ("Acme Inc., a corporation organized under the laws of Ohio", "Acme"),
    ("Acme, a Delaware corporation", "Acme"),
    ("Acme Int'l Mfg.", "Acme International Manufacturing"),
    ("Univ. of Westmarch", "The University of Westmarch"),
    ("BrightWater Labs", "Bright Water Laboratories"),
    ("Harlow Precision Instruments", "Harlow Precision Instrumnets"),
]
NEVER_CERTAIN = [
    ("ABC Bank", "ABD Bank"),
    ("AG Insurance", "SA Insurance"),
    ("NV Power", "Power"),
    ("Acme PC", "Acme"),
    ("Acme Labs", "Acme Foods"),
    ("Acme", "Acme Europe"),
    ("Acme", "Acme Inc., Europe"),
    ("Acme", "Acme Ltd (UK)"),
    ("Acme", "Acme Inc., Marine Division"),
    ("Acme", "Acme LLC, Series 2"),
    ("Acme", "Acme Ltd, No. 2"),
    ("Acme", "Acme Ltd, Brill Ltd"),
    ("Acme", "Acme Company Store"),
    ("Acme Ltd, Leeds", "Acme Ltd, York"),
    ("Bank of Austria", "Bank of Australia"),
    ("First National Bank of Ohio", "First National Bank of Iowa"),
    ("Royal Fisheries Board of Ireland", "Royal Fisheries Board of Iceland"),
    ("University of Westmarch", "University of Westmarch, Eastfield"),
    ("Hendrickson Freight Forwarding", "Hendricksen Freight Forwarding"),
    ("Harlow Applied Microeconomics", "Harlow Applied Macroeconomics"),
    ("Bauer Bau", "Baur Bau"),
    ("Oman", "Roman"),
]
FOR_REVIEW = [
    ("organisation", "Acme", "Acme Europe"),
    ("organisation", "Quelmar", "Quellmar Ltd"),
    ("organisation", "NWF", "Northern Wool Federation"),
    ("organisation", "Acme Chem", "Acme Chemicals"),
    ("organisation", "AB Norvik", "Norvik"),
    ("person", "Ana Silva", "A. Silva"),
    ("person", "Vera Silva", "Silva, V."),
    ("person", "Ana Silva", "Silva, Ana"),
    ("person", "Ana Silva", "Dr. Ana M. Silva"),
    ("person", "Ana Silva", "Ana Sliva"),
    ("person", "Ana Silva", "Anna Silva"),
    ("person", "Ana Silva", "anasilva"),
    ("other", "Kubernetes", "K8s"),
    ("other", "Kubernetes", "Kuberentes"),
    ("other", "billing-api", "BillingAPI"),
]
APART = [
    ("person", "Ana Silva", "Rui Silva"),
    ("person", "A. Silva", "R. Silva"),
    ("person", "Ana M. Silva", "Ana R. Silva"),
    ("person", "Tom Reed II", "Tom Reed III"),
    ("person", "Oman", "Roman"),
    ("other", "cluster-a", "cluster-b"),
    ("other", "us-east", "us-west"),
    ("other", "C++", "C#"),
    ("organisation", "Acme Labs", "Acme Foods"),
    *[
        (kind, a, b)
        for kind in ("organisation", "person", "other")
        for a, b in [
            ("db-prod-1", "db-prod-2"),
            ("Harlow 1.2", "Harlow 12"),
            ("Harlow Infrastructure Fund II", "Harlow Infrastructure Fund III"),
            ("Harlow Infrastructure Fund XVII", "Harlow Infrastructure Fund XVIII"),
        ]
    ],
]


def both_ways(kind, a, b):
    match = compare(kind, a, b)
    assert match == compare(kind, b, a)
    return match


@pytest.mark.parametrize(("a", "b"), CERTAIN)
def test_spellings_of_one_organisation_are_certain(a, b):
    assert both_ways("organisation", a, b).certain


@pytest.mark.parametrize(("a", "b"), NEVER_CERTAIN)
def test_organisations_that_may_differ_are_not_certain(a, b):
    match = both_ways("organisation", a, b)
    assert match is None or not match.certain


@pytest.mark.parametrize(("kind", "a", "b"), FOR_REVIEW)
def test_likely_matches_wait_for_review(kind, a, b):
    assert not both_ways(kind, a, b).certain


@pytest.mark.parametrize(("kind", "a", "b"), APART)
def test_different_things_are_not_even_reviewed(kind, a, b):
    assert both_ways(kind, a, b) is None


@pytest.mark.parametrize(("kind", "a", "b"), FOR_REVIEW + [("organisation", a, b) for a, b in CERTAIN])
def test_names_that_match_share_a_term(kind, a, b):
    assert set(match_terms(kind, a)) & set(match_terms(kind, b))


PIECES = ["Acme", "Acne", "the", "AB", "S.A.", "Co", "&", ",", "c/o", "II", "2", "A", "Müller", "C++", "支", "ь", "🚀"]
NAMES = st.lists(st.sampled_from(PIECES), max_size=6).map(" ".join) | st.text(max_size=80)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(["organisation", "person", "other"]), NAMES, NAMES)
def test_any_text_compares_symmetrically_and_gives_plain_terms(kind, a, b):
    match = both_ways(kind, a, b)
    assert kind == "organisation" or match is None or not match.certain
    terms = match_terms(kind, a)
    assert len(set(terms)) == len(terms) <= MAX_TERMS
    assert all(re.fullmatch(r"(?:[a-z0-9_]|[^\x00-\x7f])+", term) for term in terms)
