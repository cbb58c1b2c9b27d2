import asyncio
import shutil
import threading
from contextlib import ExitStack

import numpy as np
import pytest

from tenure import SetupError
from tenure.admission import Admission
from tenure.models.embedder import MODEL_FILES, ONNX_LAYOUTS, OnnxEmbedder
from tenure.models.pool import Models
from tenure.runtime.model_files import any_hub_files, hub_files
from tenure.server.embedders import load_embedder
from tenure.server.settings import DEFAULT_EMBEDDER, Settings
from tests.models.loopback import default_model
from tests.models.pairs import ANSWERS, QUESTIONS, related_and_unrelated


def folder(files=MODEL_FILES):
    return hub_files(DEFAULT_EMBEDDER, files, Settings().cache, print)


def test_a_vector_does_not_depend_on_its_batch():
    model = default_model()
    assert np.array_equal(model.embed(ANSWERS), [model.embed([text])[0] for text in ANSWERS])
    assert model.embed([]).shape == (0, model.dimensions)


def test_a_copy_of_the_default_is_the_default_but_a_prefix_makes_another_model(tmp_path):
    copy = shutil.copytree(folder(), tmp_path / "copy")
    assert load_embedder(Settings(embedder=str(copy))).fingerprint == default_model().fingerprint
    assert default_model().fingerprint == OnnxEmbedder(copy).fingerprint
    prefixed = [load_embedder(Settings(**{name: "text: "})) for name in ("query_prefix", "passage_prefix")]
    assert len({model.fingerprint for model in (default_model(), *prefixed)}) == 3


def test_a_folder_with_only_the_unquantised_file_works():
    model = load_embedder(Settings(embedder=str(folder(ONNX_LAYOUTS[1]))))
    related, unrelated = related_and_unrelated(model.embed_queries(QUESTIONS), model.embed(ANSWERS))
    assert np.median(related) > 0.35 and abs(unrelated.mean()) < 0.1
    assert model.fingerprint != default_model().fingerprint
    assert not model.is_brisk


def test_a_hub_model_gives_the_first_set_of_files_that_it_has(tmp_path):
    layouts, lines = (["onnx/absent.onnx"], ["tokenizer.json"]), []
    fetched = any_hub_files(DEFAULT_EMBEDDER, layouts, tmp_path, print)
    assert (fetched / "tokenizer.json").is_file()
    assert (any_hub_files(DEFAULT_EMBEDDER, layouts, tmp_path, lines.append), lines) == (fetched, [])


def test_files_that_are_no_model_are_named(tmp_path):
    (tmp_path / "onnx").mkdir()
    for name in MODEL_FILES:
        (tmp_path / name).write_text("nothing")
    with pytest.raises(SetupError, match=r"Could not load the embedder.*TENURE_EMBEDDER"):
        load_embedder(Settings(embedder=str(tmp_path)))


def test_a_long_query_is_read_to_its_end():
    text = f"{ANSWERS[0]} " * 60 + f"{ANSWERS[6]} " * 25
    models = Models(default_model(), spacy_model="")
    long, short = (np.array(asyncio.run(models.embed_query(query))) for query in (text, QUESTIONS[0]))
    models.close()
    cut, start, end, question = default_model().embed([text, ANSWERS[0], ANSWERS[6], QUESTIONS[0]])
    assert np.linalg.norm(long) == pytest.approx(1)
    assert long @ end > cut @ end + 0.15 and long @ start > 0.3
    assert short == pytest.approx(question, abs=1e-6)


@pytest.mark.parametrize(
    ("requests", "query", "on_the_loop"),
    [(1, QUESTIONS[0], True), (2, QUESTIONS[0], False), (0, QUESTIONS[0], False), (1, QUESTIONS[0] * 20, False)],
    ids=["alone", "beside another", "outside a request", "long"],
)
def test_only_a_short_query_that_holds_up_no_one_is_embedded_on_the_event_loop(requests, query, on_the_loop):
    model, threads, admission = OnnxEmbedder(folder()), set(), Admission(10, 100)
    run = model._session.run
    model._session.run = lambda *given: threads.add(threading.current_thread()) or run(*given)
    models = Models(model, spacy_model="")
    with ExitStack() as stack:
        for _ in range(requests):
            stack.enter_context(admission.admitted(b"caller"))
        vector = asyncio.run(models.embed_query(query))
    models.close()
    assert (threads == {threading.current_thread()}) == on_the_loop
    assert np.linalg.norm(vector) == pytest.approx(1)
