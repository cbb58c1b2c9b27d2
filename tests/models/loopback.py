"""An OpenAI-compatible embeddings endpoint on loopback, which serves the real default model."""

import json
import threading
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tenure.server.embedders import load_embedder
from tenure.server.settings import DEFAULT_EMBEDDER, Settings

KEY = "key-that-is-never-shown"


@cache
def default_model():
    return load_embedder(Settings(embedder=DEFAULT_EMBEDDER, query_prefix=None, passage_prefix=None))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.requests.append(texts)
        if self.headers["Authorization"] != f"Bearer {KEY}":
            status, body = 401, {"error": f"Wrong key: {self.headers['Authorization']}"}
        elif self.path != "/v1/embeddings":
            status, body = 404, {}
        elif not all(0 < len(text) < 4000 for text in texts):
            status, body = 400, {}
        else:
            # Neither of unit length nor in order: the protocol promises neither.
            vectors = 3 * default_model().embed(texts)[:, self.server.columns]
            rows = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors.tolist())]
            status, body = self.server.answer(rows[::-1])
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def faithful(rows):
    return 200, {"data": rows}


@contextmanager
def embeddings_endpoint(columns=slice(None)):
    """Set `columns` to make it another model, and `answer` to make it misbehave."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.columns, server.answer = [], columns, faithful
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.env = {"TENURE_EMBEDDER": "openai:mini", "TENURE_EMBEDDER_URL": server.url, "TENURE_EMBEDDER_KEY": KEY}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
