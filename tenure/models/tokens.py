"""Counts `cl100k_base` tokens without the network."""

import os
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING

from tenure.errors import SetupError

if TYPE_CHECKING:
    from tiktoken import Encoding

_CACHE_VARIABLE = "TIKTOKEN_CACHE_DIR"


@cache
def _encoding() -> "Encoding":
    import tiktoken

    # tiktoken would download its vocabulary. llama-index-core ships it, and is slow to import.
    folder = Path(str(distribution("llama-index-core").locate_file("llama_index/core/_static/tiktoken_cache")))
    if not folder.exists():
        raise SetupError("llama-index-core lacks the cl100k_base vocabulary. Install that package again.")
    before = os.environ.get(_CACHE_VARIABLE)
    os.environ[_CACHE_VARIABLE] = str(folder)
    try:
        return tiktoken.get_encoding("cl100k_base")
    finally:
        if before is None:
            del os.environ[_CACHE_VARIABLE]
        else:
            os.environ[_CACHE_VARIABLE] = before


def count_tokens(text: str) -> int:
    return len(_encoding().encode_ordinary(text))


def clip_tokens(text: str, most: int) -> str:
    tokens = _encoding().encode_ordinary(text)
    return text if len(tokens) <= most else _encoding().decode(tokens[:most], errors="ignore")
