import math
import threading
import traceback

import numpy as np
import pytest

from tenure import SetupError, Unavailable
from tenure.home import Home
from tenure.models import endpoint
from tenure.models.endpoint import EndpointEmbedder
from tenure.server.doctor import diagnose
from tenure.server.embedders import load_embedder
from tenure.server.settings import Settings
from tests.models.loopback import KEY, default_model, embeddings_endpoint, faithful
from tests.models.pairs import ANSWERS


@pytest.fixture
def remote(monkeypatch):
    monkeypatch.setattr(endpoint, "BACKOFF", (0, 0))
    with embeddings_endpoint() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def model(remote):
    model = EndpointEmbedder(remote.url, "mini", KEY)
    remote.requests.clear()
    return model


def test_vectors_come_in_batches_in_order_and_of_unit_length(remote, model):
    texts = [f"{answer} {number}" for number in range(4) for answer in ANSWERS]
    assert model.embed(texts) == pytest.approx(default_model().embed(texts), abs=1e-5)
    assert [len(request) <= 32 for request in remote.requests] == [True, True]
    assert model.embed(["", "long " * 5000]).shape == (2, 384)


def test_prefixes_are_sent_and_change_the_fingerprint(remote):
    plain, prefixed = load_embedder(Settings()), load_embedder(Settings(query_prefix="q: ", passage_prefix="p: "))
    prefixed.embed_queries(["one"])
    prefixed.embed(["two"])
    assert [request[0] for request in remote.requests[-2:]] == ["q: one", "p: two"]
    assert plain.fingerprint != prefixed.fingerprint


def with_first(**fields):
    return lambda rows: faithful([rows[0] | fields, *rows[1:]])


@pytest.mark.parametrize(
    ("answer", "cause", "attempts"),
    [
        (lambda rows: (503, {}), "HTTP 503", 3),
        (lambda rows: (429, {}), "HTTP 429", 3),
        (lambda rows: (400, {}), "HTTP 400", 1),
        (lambda rows: (200, "<html>"), "format", 1),
        (lambda rows: faithful(rows[1:]), "2 vectors for 3 texts", 1),
        (lambda rows: faithful([row | {"embedding": [1, 2]} for row in rows]), "the same vector", 1),
        (with_first(index=0), "number", 1),
        (with_first(embedding=[1.0]), "different sizes", 1),
        (with_first(embedding=None), "format", 1),
        (with_first(embedding=[math.nan] * 384), "not finite", 1),
        (with_first(embedding=[0] * 384), "zero", 1),
    ],
)
def test_a_bad_answer_is_refused_with_its_cause(remote, model, answer, cause, attempts):
    remote.answer = answer
    with pytest.raises(Unavailable, match=cause):
        model.embed(["text"])
    assert len(remote.requests) == attempts


def test_a_passing_fault_is_outlasted(remote, model):
    remote.answer = lambda rows: (503, {}) if len(remote.requests) < 3 else faithful(rows)
    assert np.allclose(model.embed(["text"]), default_model().embed(["text"]), atol=1e-5)


def test_an_endpoint_that_hangs_or_is_gone_is_given_up(remote, model, monkeypatch):
    released = threading.Event()
    remote.answer = lambda rows: released.wait(60) and faithful(rows)
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="did not answer within"):
        patch.setattr(endpoint, "TIMEOUT", 0.1)
        model.embed(["text"])
    released.set()
    remote.shutdown()
    remote.server_close()
    with pytest.raises(Unavailable, match="could not be reached"):
        model.embed(["text"])


@pytest.mark.parametrize("columns", [slice(None, None, -1), slice(128)])
def test_a_model_that_is_swapped_under_its_name_is_noticed(remote, model, columns):
    remote.columns = columns
    with pytest.raises(Unavailable, match=r"another model.*tenure reembed"):
        model.embed(["text"])


@pytest.mark.parametrize("key", ["hush-hush", "hush\nhush"])
def test_a_wrong_key_is_named_and_never_shown(remote, key, monkeypatch, tmp_path):
    monkeypatch.setenv("TENURE_EMBEDDER_KEY", key)
    with pytest.raises(SetupError, match="TENURE_EMBEDDER_KEY") as refusal:
        load_embedder(Settings.read())
    [finding] = [finding for finding in diagnose(Home(tmp_path)) if not finding.ok]
    assert "TENURE_EMBEDDER_KEY" in f"{finding}"
    assert "hush" not in f"{traceback.format_exception(refusal.value)} {finding}"


@pytest.mark.parametrize(("name", "value"), [("EMBEDDER_URL", None), ("EMBEDDER_URL", "v1"), ("EMBEDDER", "openai:")])
def test_an_incomplete_setting_is_named(remote, name, value, monkeypatch):
    monkeypatch.delenv(f"TENURE_{name}")
    if value:
        monkeypatch.setenv(f"TENURE_{name}", value)
    with pytest.raises(SetupError, match=rf"TENURE_{name}\b"):
        Settings.read()
