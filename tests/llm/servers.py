"""Loopback stand-ins for an OpenAI-compatible server and for LangSmith."""

import email
import json
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.llm.replies import sensible

DROPPED = 0  # as a status: the connection is closed with no response


@dataclass
class Raw:
    """A reply other than a well-formed answer."""

    content: str | None = None
    status: int = 200
    error: dict = field(default_factory=lambda: {"message": "failed"})
    headers: dict = field(default_factory=dict)
    finish: str = "stop"
    refusal: str | None = None
    thinking: int = 0  # tokens that are billed, and shown only in the usage's total
    billed: bool = False  # though its status is an error, or DROPPED
    body: object = None  # of an error that is not in OpenAI's form


@dataclass
class Call:
    body: dict
    headers: dict
    path: str
    began: float
    ended: float = 0.0
    prompt_tokens: int = 0
    reply_tokens: int = 0

    @property
    def kind(self):
        return self.body["response_format"]["json_schema"]["name"]

    @property
    def schema(self):
        return self.body["response_format"]["json_schema"]["schema"]

    @property
    def data(self):
        return self.body["messages"][-1]["content"]

    def lines(self, label):
        return [line.removeprefix(f"{label}: ") for line in self.data.splitlines() if line.startswith(f"{label}: ")]


class _Loopback(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.closed = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.die()

    def die(self):
        """Refuse new connections, and drop the open ones."""
        self.closed = True
        self.shutdown()
        self.socket.close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.closed:
            self.close_connection = True
            return
        status, headers, answer = self.server.respond(self.path, self.headers, body)
        if status == DROPPED:
            self.close_connection = True
            return
        payload = json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(payload), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_PATCH = do_POST

    def log_message(self, *_):
        pass


class ModelServer(_Loopback):
    """Answers each `Call` with `answer(call)`: a value to send as JSON, or a `Raw`. `count` is its tokenizer."""

    def __init__(self, answer=sensible, latency=0.0, key=None, count=lambda text: len(text) // 4, port=0):
        super().__init__(port)
        self.answer, self.latency, self.key, self.count = answer, latency, key, count
        self.url = f"{self.address}/v1"
        self.requests = []
        self.most_in_flight = self._in_flight = 0
        self._lock = threading.Lock()

    def of_kind(self, kind):
        return [call for call in self.requests if call.kind == kind]

    @property
    def tokens(self):
        return sum(call.prompt_tokens + call.reply_tokens for call in self.requests)

    def respond(self, path, headers, body):
        call = Call(json.loads(body), {name.lower(): value for name, value in headers.items()}, path, time.time())
        with self._lock:
            self.requests.append(call)
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            response = self._response(call)
            time.sleep(max(0, call.began + self.latency - time.time()))
            return response
        finally:
            with self._lock:
                call.ended, self._in_flight = time.time(), self._in_flight - 1

    def _response(self, call):
        if self.key and (given := call.headers.get("authorization")) != f"Bearer {self.key}":
            return 401, {}, {"error": {"message": f"Incorrect API key provided: {given}", "code": "invalid_api_key"}}
        reply = self.answer(call)
        reply = reply if isinstance(reply, Raw) else Raw(json.dumps(reply, ensure_ascii=False))
        failure = reply.status, reply.headers, reply.body or {"error": reply.error}
        if reply.status != 200 and not reply.billed:
            return failure
        # Four tokens frame each message and three the reply; the schema is counted as it arrived.
        schema = json.dumps(call.body.get("response_format"), separators=(",", ":"))
        call.prompt_tokens = 3 + self.count(schema) + sum(4 + self.count(m["content"]) for m in call.body["messages"])
        call.reply_tokens = self.count(reply.content or "") + reply.thinking
        if reply.status != 200:
            return failure
        message = {"role": "assistant", "content": reply.content, "refusal": reply.refusal}
        usage = {"prompt_tokens": call.prompt_tokens, "completion_tokens": call.reply_tokens - reply.thinking}
        return (
            200,
            {},
            {
                "id": "mock",
                "object": "chat.completion",
                "created": 0,
                "model": call.body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": reply.finish}],
                "usage": usage | {"total_tokens": call.prompt_tokens + call.reply_tokens},
            },
        )


class TraceServer(_Loopback):
    """Keeps what LangSmith's client sends."""

    def __init__(self):
        super().__init__()
        self.received = []

    def respond(self, path, headers, body):
        self.received.append((headers.get("Content-Type", ""), body))
        return 200, {}, {}

    def runs(self):
        """Each traced run, put together from the parts named `post.ID`, `patch.ID` and `post.ID.FIELD`."""
        runs = {}
        for content_type, body in self.received:
            message = email.message_from_bytes(f"Content-Type: {content_type}\n\n".encode() + body)
            for part in message.get_payload() if message.is_multipart() else ():
                _, id, *name = part.get_param("name", header="content-disposition").split(".")
                value = json.loads(part.get_payload(decode=True))
                runs.setdefault(id, {}).update({name[0]: value} if name else value)
        return list(runs.values())
