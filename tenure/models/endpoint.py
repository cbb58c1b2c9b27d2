"""Gets vectors from an OpenAI-compatible embeddings endpoint."""

import json
import time
from collections.abc import Sequence
from http import HTTPStatus
from urllib.parse import urlsplit

import httpx2
import numpy as np

from tenure.errors import Unavailable
from tenure.models.embedder import Embedder, Vectors, normalised, probes_agree
from tenure.models.tokens import clip_tokens, count_tokens

TIMEOUT = 30.0
BACKOFF = (0.5, 2.0)
_LONGEST_WAIT = 10.0
# These go with every request, so a model that is swapped under a running server is noticed at once.
# The probe is their difference, because models of one family share much of every vector.
_PROBES = ("A heron stood in the river.", "Interest is paid monthly.")
# Some servers take no more than 32 texts.
_BATCH = 32 - len(_PROBES)
_FIXES = {
    401: "Check TENURE_EMBEDDER_KEY.",
    403: "Check TENURE_EMBEDDER_KEY.",
    404: "Check TENURE_EMBEDDER_URL and the model's name.",
    429: "Try again later, or raise its quota.",
}


class EndpointEmbedder(Embedder):
    """Errors never quote the URL's path, the key or the endpoint's answer: callers and the log see them."""

    concurrency = 16

    def __init__(self, url: str, model: str, key: str | None) -> None:
        parts = urlsplit(url)
        self._url = parts._replace(path=parts.path.rstrip("/").removesuffix("/embeddings") + "/embeddings").geturl()
        self._place = parts.netloc.rpartition("@")[2]
        self._model = model
        self._http = httpx2.Client(
            headers={"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})},
            trust_env=parts.hostname not in ("localhost", "127.0.0.1", "::1"),
        )
        self.fingerprint = f"openai:{model}"
        self.probe, _ = self._request([])
        self.dimensions = len(self.probe)

    def size(self, text: str) -> int:
        return count_tokens(text)

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), self.dimensions), dtype=np.float32)
        # An endpoint refuses a text that is empty or too long, where a local model would cut it.
        sendable = [clip_tokens(text, self.reads).strip() or "." for text in texts]
        for start in range(0, len(texts), _BATCH):
            probe, batch = self._request(sendable[start : start + _BATCH])
            if not probes_agree(probe, self.probe):
                raise self._failure(
                    f"now answers with another model under the name {self._model}",
                    "Bring the old model back, or run `tenure stop` and `tenure reembed`.",
                )
            vectors[start : start + _BATCH] = batch
        return vectors

    def _request(self, texts: Sequence[str]) -> tuple[tuple[float, ...], Vectors]:
        sent = [*texts, *_PROBES]
        body = json.dumps({"model": self._model, "input": sent, "encoding_format": "float"})
        vectors = self._read(self._post(body), len(sent))
        return tuple(normalised(vectors[-1] - vectors[-2]).tolist()), vectors[: len(texts)]

    def _post(self, body: str) -> httpx2.Response:
        delays = iter(BACKOFF)
        while True:
            asked = ""
            try:
                response = self._http.post(self._url, content=body, timeout=TIMEOUT)
            except httpx2.TimeoutException:
                failure = self._failure(f"did not answer within {TIMEOUT:g} s", "Check that it is not overloaded.")
            except httpx2.HTTPError as error:
                fix = "Start it, or correct TENURE_EMBEDDER_URL."
                failure = self._failure(f"could not be reached ({type(error).__name__})", fix)
            else:
                status = response.status_code
                if status == HTTPStatus.OK:
                    return response
                failure = self._failure(f"answered with HTTP {status}", _FIXES.get(status, "Its log has the cause."))
                if status < 500 and status not in (408, 429):
                    raise failure
                asked = response.headers.get("Retry-After", "")
            if (delay := next(delays, None)) is None:
                raise failure
            time.sleep(min(float(asked), _LONGEST_WAIT) if asked.isdecimal() else delay)

    def _read(self, response: httpx2.Response, count: int) -> Vectors:
        try:
            rows = sorted(response.json()["data"], key=lambda row: row["index"])
            sizes = {len(row["embedding"]) for row in rows}
            if len(rows) != count:
                raise self._failure(f"gave {len(rows)} vectors for {count} texts")
            if [row["index"] for row in rows] != list(range(count)):
                raise self._failure("did not number its vectors as the texts were")
            if len(sizes) > 1:
                raise self._failure("gave vectors of different sizes")
            vectors = np.array([row["embedding"] for row in rows], dtype=np.float32).reshape(count, *sizes)
        except (ValueError, TypeError, KeyError, OverflowError):
            raise self._failure("did not answer with embeddings in OpenAI's format") from None
        if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise self._failure("gave a vector that is zero or not finite")
        if np.array_equal(vectors[-1], vectors[-2]):
            raise self._failure("gave different texts the same vector")
        return normalised(vectors)

    def _failure(self, cause: str, fix: str = "Check TENURE_EMBEDDER_URL and the model's name.") -> Unavailable:
        return Unavailable(f"The embeddings endpoint at {self._place} {cause}. {fix}")
