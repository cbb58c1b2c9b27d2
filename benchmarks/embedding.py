"""Passages a second for each way of running the default embedder, and how close its vectors stay."""

import argparse
import json
import os
import time
from pathlib import Path

import numpy as np

from tenure.models.embedder import MAX_PIECES, Vectors, normalised
from tenure.runtime.model_files import hub_files
from tenure.server.settings import Settings

FILES = {"float32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}
# The weights, the threads, the batch size, and whether batches are sorted by length.
WAYS = [
    ("float32", 2, 16, False),
    ("float32", 2, 16, True),
    ("int8", 2, 16, True),
    ("int8", 2, 1, False),
    ("int8", 1, 16, True),
    ("int8", 1, 1, False),
]


def _embed(texts: list[str], weights: str, threads: int, batch: int, by_length: bool) -> tuple[Vectors, float]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from tokenizers import Padding, Tokenizer, Truncation

    settings = Settings()
    folder = hub_files("Xenova/all-MiniLM-L6-v2", ("tokenizer.json", FILES[weights]), settings.cache, print)
    tokenizer, options = Tokenizer.from_file(folder / "tokenizer.json").compile(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(folder / FILES[weights], options)
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]) * by_length)
    vectors, started = np.empty((len(texts), 384), dtype=np.float32), time.perf_counter()
    for start in range(0, len(texts), batch):
        part = order[start : start + batch]
        cut = Truncation(max_length=MAX_PIECES)
        encoded = tokenizer.encode_batch([texts[index] for index in part], padding=Padding(), truncation=cut)
        ids, mask = np.array([one.ids for one in encoded]), np.array([one.attention_mask for one in encoded])
        hidden = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})[0]
        vectors[part] = [normalised(row) for row in (hidden * mask[..., None]).sum(axis=1)]
    return vectors, len(texts) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds multihop/")
    lines = (parser.parse_args().data / "multihop/musique/corpus.jsonl").read_text(encoding="utf-8").splitlines()
    texts, exact = [json.loads(line)["text"] for line in lines[:200]], None
    print("| Weights | Threads | Batch | Passages a second | Mean cosine with float32 |\n|---|---|---|---|---|")
    for weights, threads, batch, by_length in WAYS:
        vectors, rate = _embed(texts, weights, threads, batch, by_length)
        exact = vectors if exact is None else exact
        agreement = (vectors * exact).sum(axis=1).mean()
        print(f"| {weights} | {threads} | {batch}{', sorted' * by_length} | {rate:.0f} | {agreement:.3f} |")


if __name__ == "__main__":
    main()
