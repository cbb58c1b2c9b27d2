"""What Tenure asks of an embedder, and the default one: a sentence-transformers model in ONNX form."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vectors: TypeAlias = NDArray[np.float32]

MODEL_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
# The sets of files that will do, best first.
ONNX_LAYOUTS = (MODEL_FILES, ("tokenizer.json", "onnx/model.onnx"))
MAX_PIECES = 256
_MOST_THREADS = 4
_LARGEST_BRISK = 30_000_000
# Rounding and batching move a probe by a few hundredths.
_SAME_MODEL = 0.95


class Embedder(ABC):
    """Turns text into unit vectors."""

    # Equal fingerprints and like probes mean that vectors can be compared.
    fingerprint: str
    # A sample of what the model answers, for one whose files cannot be seen.
    probe: tuple[float, ...] = ()
    dimensions: int
    # How much of a text the model reads, in the units of `size`.
    reads: int = MAX_PIECES
    # How many short texts are worth embedding at once.
    concurrency: int = 2
    # Whether a short text takes only a few milliseconds.
    is_brisk: bool = False

    @abstractmethod
    def size(self, text: str) -> int:
        """The number of word pieces."""

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> Vectors:
        """The vectors of texts to be stored."""

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self.embed(texts)

    def prepared(self, query: str) -> Callable[[], Vectors]:
        """The work that gives a short query's vector, for another thread. What is quick may be done here."""
        return lambda: self.embed_queries([query])[0]


def normalised(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))
    return unit


def probes_agree(one: Sequence[float], other: Sequence[float]) -> bool:
    return len(one) == len(other) and (not one or float(np.dot(one, other)) >= _SAME_MODEL)


class OnnxEmbedder(Embedder):
    def __init__(self, folder: Path) -> None:
        # ONNX Runtime reports usage to its maker unless this is set before it loads.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        tokenizer_file, weights = next(
            ((folder / tokenizer, folder / name) for tokenizer, name in ONNX_LAYOUTS if (folder / name).is_file()),
            (folder / name for name in MODEL_FILES),
        )
        self._pieces, self._input_ids = _tokenizers(tokenizer_file)
        options = onnxruntime.SessionOptions()
        # A core is left for spaCy and for Neo4j, which work at the same time.
        options.intra_op_num_threads = min(_MOST_THREADS, max(1, (os.cpu_count() or 1) - 1))
        # Spinning threads would take the cores that Neo4j needs next.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = {declared.name for declared in self._session.get_inputs()}
        with weights.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        # A large model keeps most of its weights in a second file.
        self.is_brisk = sum(one.stat().st_size for one in weights.parent.glob(f"{weights.name}*")) <= _LARGEST_BRISK
        self.dimensions = len(self.prepared("a")())

    def size(self, text: str) -> int:
        return len(self._pieces(text))

    def embed(self, texts: Sequence[str]) -> Vectors:
        # One at a time: an int8 model scales by the range of its whole input, so a batch would change each vector.
        vectors = [self.prepared(text)() for text in texts]
        return np.array(vectors, dtype=np.float32).reshape(len(texts), self.dimensions)

    def prepared(self, query: str) -> Callable[[], Vectors]:
        # The tokenizer gives up the interpreter's lock, and a thread waits long to get it back from a busy event loop.
        ids = np.array([self._input_ids(query).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        feed = {name: inputs[name] for name in self._inputs}
        return lambda: normalised(self._session.run(None, feed)[0][0].sum(axis=0))


def _tokenizers(file: Path) -> tuple[Callable[[str], Any], Callable[[str], Any]]:
    """One that gives all of a text's pieces, and one that gives the model's input."""
    import tokenizers

    load: Callable[[str], Any] = tokenizers.Tokenizer.from_file
    whole = load(str(file))
    if hasattr(whole, "compile"):
        compiled, truncation = whole.compile(), tokenizers.Truncation(max_length=MAX_PIECES)
        return (
            lambda text: compiled.encode(text, add_special_tokens=False, padding=None, truncation=None),
            lambda text: compiled.encode(text, padding=None, truncation=truncation),
        )
    # The sentence-transformers extra needs a release before 1.0, where these are settings of the tokenizer.
    cut = load(str(file))
    whole.no_padding()
    whole.no_truncation()
    cut.no_padding()
    cut.enable_truncation(MAX_PIECES)
    return lambda text: whole.encode(text, add_special_tokens=False), cut.encode
