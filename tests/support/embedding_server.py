"""An OpenAI-compatible embeddings server on loopback, which records what it is sent."""

import json
import zlib
from http.server import BaseHTTPRequestHandler

from cloison.search.terms import query_terms
from tests.support.scripted_server import LoopbackServer


def hashed_vector(text, dimensions, salt=""):
    """A bag of terms: texts that share words are close, and each salt is another space."""
    vector = [0.0] * dimensions
    for term in query_terms(text):
        vector[zlib.crc32(f"{salt}{term}".encode()) % dimensions] += 1.0
    return vector


class EmbeddingServer(LoopbackServer):
    """Set `reply` to (status, body) to make it misbehave."""

    def __init__(self, dimensions=384):
        super().__init__(_Handler)
        self.dimensions = dimensions
        self.reply = None
        self.requests = []
        self.headers = []
        self.base_url = f"{self.root}/v1"

    @property
    def texts(self):
        return [text for request in self.requests for text in request["input"]]

    def answer(self, path, request):
        if path != "/v1/embeddings":
            return 404, "no such route"
        rows = [
            {"index": index, "embedding": hashed_vector(text, self.dimensions, request["model"])}
            for index, text in enumerate(request["input"])
        ]
        return self.reply or (200, json.dumps({"data": rows[::-1]}))  # the order is not promised


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner = self.server.owner
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        owner.requests.append(request)
        owner.headers.append(dict(self.headers))
        status, body = owner.answer(self.path, request)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        """Keep the test output clean."""
