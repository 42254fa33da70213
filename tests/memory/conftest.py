import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


@pytest.fixture
def endpoint(monkeypatch):
    """An embeddings server on loopback, which never gives the same vector twice."""
    state = SimpleNamespace(texts=[], keys=[], status=200, dimensions=8, body=None)
    draw = random.Random(0)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            state.texts += texts
            state.keys.append(self.headers["Authorization"])
            data = [{"embedding": [draw.random() for _ in range(state.dimensions)]} for _ in texts]
            usage = {"prompt_tokens": sum(len(text) // 4 for text in texts)}
            reply = {"data": data, "usage": usage} if state.status == 200 else {"error": {"message": state.keys[-1]}}
            self.send_response(state.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(state.body or json.dumps(reply).encode())

        def log_message(self, *args):
            pass

    monkeypatch.setattr("trajllm_graph.llm.caller.FIRST_BACKOFF_SECONDS", 0.001)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", state.url)
        yield state
        server.shutdown()


@pytest.fixture(scope="session")
def minilm():
    from trajllm_graph.errors import InputError
    from trajllm_graph.memory.embeddings import load_embedder

    try:
        return load_embedder("all-MiniLM-L6-v2")
    except InputError:
        pytest.skip("all-MiniLM-L6-v2 could not be downloaded from Hugging Face")
