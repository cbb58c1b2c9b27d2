import pytest

from tenure.ontology.names import normalise, normalise_organisation


# Entity ids are hashes of these forms, so a change here needs a migration.
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("  Zürich ", "zurich"),
        ("Straße", "strasse"),
        ("ＡＰＩ_gateway", "api gateway"),
        ("Ana’s R&D", "ana r and d"),
        ("db-prod-1", "db prod 1"),
        ("C++", "c++"),
        ("C#", "c#"),
        ("支付", "支 付"),
        ("किताब", "किताब"),
        ("🚀", "🚀"),
    ],
)
def test_normal_forms(name, form):
    assert normalise(name) == normalise(form) == form


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("The Acme Co., Ltd.", "acme"),
        ("Acme N.V.", "acme"),
        ("I.B.M.", "ibm"),
        ("The Company", "the company"),
        ("SA", "sa"),
    ],
)
def test_an_organisation_loses_its_legal_form_but_never_its_whole_name(name, form):
    assert normalise_organisation(name) == form
