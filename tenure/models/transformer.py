"""Runs any sentence-transformers model, on a GPU if there is one."""

import hashlib
import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tenure.errors import SetupError
from tenure.models.embedder import MAX_PIECES, Embedder, Vectors, normalised
from tenure.models.tokens import count_tokens

_MODEL_SUFFIXES = (".safetensors", ".bin", ".json", ".txt", ".model")


def require_extra() -> None:
    if importlib.util.find_spec("sentence_transformers") is None:
        raise SetupError(
            "TENURE_EMBEDDER names a sentence-transformers model, and that library is not installed. "
            "Install `tenure[sentence-transformers]`, or in a checkout use `./run extra` in place of `./run`."
        )


class TransformerEmbedder(Embedder):
    """It adds no prefix. `query_prompt` and `passage_prompt` are those that the model's makers ask for."""

    def __init__(self, folder: Path) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        from sentence_transformers import SentenceTransformer

        self._model: Any = SentenceTransformer(str(folder), local_files_only=True, trust_remote_code=False)
        prompts = self._model.prompts
        default = prompts.get(self._model.default_prompt_name) or ""
        self.query_prompt: str = prompts.get("query") or default
        self.passage_prompt: str = next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), default)
        self._counter = _own_tokenizer(self._model.tokenizer)
        self.fingerprint = _digest(folder)
        # A model of static word vectors has no limit.
        self.reads = int(min(self._model.max_seq_length or MAX_PIECES, 1_000_000))
        self.dimensions = len(self._model.encode("a", prompt="", show_progress_bar=False))

    def size(self, text: str) -> int:
        if self._counter is None:
            return count_tokens(text)
        return len(self._counter.encode(text, add_special_tokens=False))

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = self._model.encode(list(texts), prompt="", show_progress_bar=False)
        return normalised(np.asarray(vectors, dtype=np.float32).reshape(len(texts), self.dimensions))


def _own_tokenizer(tokenizer: Any) -> Any:
    """A copy that never truncates. Changing the model's own would fail while another thread is embedding."""
    fast = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(fast, "to_str"):
        return None
    copy = type(fast).from_str(fast.to_str())
    copy.no_padding()
    copy.no_truncation()
    return copy


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()):
        if name.endswith(_MODEL_SUFFIXES) and not name.startswith((".", "onnx/", "openvino/")):
            with (folder / name).open("rb") as file:
                digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
