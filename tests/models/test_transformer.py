"""The extra has an environment of its own, which `./run extra` installs the first time that these tests run."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tenure import SetupError
from tenure.models.embedder import ONNX_LAYOUTS, OnnxEmbedder
from tenure.runtime.model_files import hub_files, whole_model
from tenure.server.embedders import load_embedder
from tenure.server.settings import DEFAULT_EMBEDDER, Settings
from tests.models.loopback import default_model
from tests.models.pairs import ANSWERS, QUESTIONS, related_and_unrelated

HERE = Path(__file__).parent
MINI, E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
EXTRA = [shutil.which("bash"), HERE.parents[1] / "run", "extra", "python"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One process for all cases, because the library is slow to import. It runs offline."""
    _, e5 = (whole_model(name, Settings().cache, print) for name in (MINI, E5))
    default_model()
    prompted = shutil.copytree(e5, tmp_path_factory.mktemp("prompted"), dirs_exist_ok=True)
    prompts = {"prompts": {"query": "query: ", "passage": "passage: "}}
    (prompted / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    coded = tmp_path_factory.mktemp("coded")
    (coded / "modules.json").write_text(json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Layer"}]))
    (coded / "own.py").write_text("raise SystemExit('The code of a model was run')")
    cases = {
        "default": {},
        "mini": {"embedder": f"sentence-transformers:{MINI}"},
        "bare": {"embedder": f"sentence-transformers:{E5}"},
        "e5": {"embedder": f"sentence-transformers:{E5}", "query_prefix": "query: ", "passage_prefix": "passage: "},
        "prompted": {"embedder": f"sentence-transformers:{prompted}"},
        "coded": {"embedder": f"sentence-transformers:{coded}"},
    }
    given, env = json.dumps([cases, QUESTIONS, ANSWERS]), os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run([*EXTRA, HERE / "in_extra.py"], input=given, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_library_agrees_with_the_onnx_default(results):
    theirs = np.array(results["mini"]["own_answers"] + results["mini"]["own_questions"])
    unquantised = OnnxEmbedder(hub_files(DEFAULT_EMBEDDER, ONNX_LAYOUTS[1], Settings().cache, print))
    for model, least in ((default_model(), 0.97), (unquantised, 0.9999)):
        cosines = (model.embed(ANSWERS + QUESTIONS) * theirs).sum(axis=1)
        print(f"{model.fingerprint}: least {cosines.min():.6f}, mean {cosines.mean():.6f}")
        assert cosines.min() > least
    assert results["mini"]["size"] == 1000


def test_the_default_is_the_same_beside_the_extra(results):
    assert (results["default"]["fingerprint"], results["default"]["size"]) == (default_model().fingerprint, 1000)
    assert np.allclose(results["default"]["answers"], default_model().embed(ANSWERS), atol=1e-5)


def test_prefixes_come_from_the_settings_or_from_the_model(results):
    assert results["e5"]["fingerprint"] != results["bare"]["fingerprint"]
    for role in ("questions", "answers"):
        assert np.allclose(results["e5"][role], results["prompted"][role], atol=1e-4)
        assert not np.allclose(results["e5"][role], results["bare"][role], atol=1e-2)


@pytest.mark.parametrize("name", ["default", "mini", "e5"])
def test_cosines_are_on_one_scale(results, name):
    related, unrelated = related_and_unrelated(results[name]["questions"], results[name]["answers"])
    own = related_and_unrelated(results[name]["own_questions"], results[name]["own_answers"])[1].mean()
    print(f"{name}: related {related.mean():.2f} (least {related.min():.2f}),", end=" ")
    print(f"unrelated {unrelated.mean():.2f} (most {unrelated.max():.2f}; uncalibrated {own:.2f})")
    assert abs(unrelated.mean()) < 0.08 and unrelated.max() < 0.3
    assert np.median(related) > 0.35


def test_a_models_own_code_is_not_run(results):
    assert "third-party code" in results["coded"]["error"]


def test_a_missing_extra_is_named_before_any_download(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(SetupError, match=r"tenure\[sentence-transformers\]"):
        load_embedder(Settings(embedder=f"sentence-transformers:{MINI}", cache=tmp_path))
    assert list(tmp_path.iterdir()) == []
