"""Turns text into unit vectors with a sentence-transformers model in ONNX form."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vectors: TypeAlias = NDArray[np.float32]

MODEL_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
MAX_PIECES = 256
_BATCH = 8


class OnnxEmbedder:
    def __init__(self, folder: Path) -> None:
        # ONNX Runtime reports usage to its maker unless this is set before it loads.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Padding, Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        tokenizer_file, weights = (folder / name for name in MODEL_FILES)
        self._tokenizer = Tokenizer.from_file(tokenizer_file).compile()
        self._padding, self._truncation = Padding(), Truncation(max_length=MAX_PIECES)
        options = onnxruntime.SessionOptions()
        # Spinning threads would take the cores that Neo4j needs next.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = {declared.name for declared in self._session.get_inputs()}
        with weights.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        self.dimensions: int = self._run(["a"]).shape[1]

    def size(self, text: str) -> int:
        """The number of word pieces. The model reads `MAX_PIECES` of them."""
        return len(self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None))

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), self.dimensions), dtype=np.float32)
        by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        for start in range(0, len(texts), _BATCH):
            batch = by_length[start : start + _BATCH]
            vectors[batch] = self._run([texts[index] for index in batch])
        return vectors

    def _run(self, texts: Sequence[str]) -> Vectors:
        encoded = self._tokenizer.encode_batch(texts, padding=self._padding, truncation=self._truncation)
        ids = np.array([encoding.ids for encoding in encoded], dtype=np.int64)
        mask = np.array([encoding.attention_mask for encoding in encoded], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        hidden = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        pooled: Vectors = (hidden * mask[..., None].astype(np.float32)).sum(axis=1)
        pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
        return pooled
