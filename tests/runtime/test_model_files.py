import json
from pathlib import Path

import pytest

from tenure.errors import SetupError
from tenure.runtime.model_files import hub_files, spacy_model

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ["tokenizer.json", "onnx/model.onnx"]

CACHED = """
import sys
from pathlib import Path
from tenure.runtime.model_files import hub_files, spacy_model

hub_files(sys.argv[2], sys.argv[3:], Path(sys.argv[1]), print)
spacy_model(Path(sys.argv[1]), print)
print(sorted({"huggingface_hub", "rattler", "spacy"} & set(sys.modules)))
"""


def test_cached_models_load_no_downloader(shared_cache, python):
    folder = hub_files(MODEL, FILES, shared_cache, print)
    assert "model" in json.loads((folder / "tokenizer.json").read_bytes())
    assert (folder / "onnx/model.onnx").stat().st_size > 1_000_000
    spacy_model(shared_cache, print)
    assert python(CACHED, shared_cache, MODEL, *FILES).communicate()[0] == "[]\n"


def test_spacy_loads_what_it_is_handed(shared_cache):
    import spacy

    assert "ner" in spacy.load(spacy_model(shared_cache, print)).pipe_names


def test_an_installed_spacy_model_is_preferred(shared_cache, tmp_path, monkeypatch):
    model = spacy_model(shared_cache, print)
    if Path(model).is_dir():
        monkeypatch.syspath_prepend(Path(model).parents[1])
    assert spacy_model(tmp_path, print) == "en_core_web_sm"
    assert list(tmp_path.iterdir()) == []


def test_a_folder_is_used_once_it_holds_the_files(tmp_path):
    (tmp_path / "tokenizer.json").touch()
    with pytest.raises(SetupError, match=r"lacks onnx/model\.onnx"):
        hub_files(str(tmp_path), FILES, tmp_path / "cache", print)
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").touch()
    assert hub_files(str(tmp_path), FILES, tmp_path / "cache", print) == tmp_path
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("model", ["", "./absent", "/no/such/folder", "a/b/c", "~nobody-here/model"])
def test_a_mistyped_folder_is_not_sent_to_the_hub(model, tmp_path):
    with pytest.raises(SetupError, match="neither a folder nor a name"):
        hub_files(model, FILES, tmp_path, print)
