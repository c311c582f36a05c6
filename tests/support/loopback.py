"""A scripted server on 127.0.0.1 that speaks OpenAI chat completions and embeddings, and Anthropic messages."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()  # no answer until the server closes
DROP = object()  # the connection is closed without an answer


@dataclass
class Say:
    """A reply in the format that the path asks for. `fields` are added to an OpenAI message."""

    content: str | list | None
    stop: str | None = None
    usage: dict | None = None
    fields: dict = field(default_factory=dict)


@dataclass
class Raw:
    status: int
    body: dict | str
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: dict  # names in lower case
    body: dict


def error(status, message, **fields):
    return Raw(status, {"error": {"message": message, **fields}})


class Loopback(ThreadingHTTPServer):
    """Answers with each step in turn, and repeats the last.

    A step is a string, `Say`, `Raw`, `HANG`, `DROP`, a list of vectors, or a function from the request's body to one.
    """

    def __init__(self, *steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.requests = []
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self.script(*steps or ["ok"])

    def script(self, *steps):
        self._steps = list(steps)

    def next_step(self, request):
        with self._lock:
            self.requests.append(request)
            step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        return step(request.body) if callable(step) else step

    @property
    def bodies(self):
        return [request.body for request in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # clients that time out hang up
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = self.server.next_step(Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        if step is HANG:
            self.server.closing.wait()
        if step is HANG or step is DROP:
            self.close_connection = True
            return
        raw = step if isinstance(step, Raw) else Raw(200, _reply(self.path, body["model"], step))
        is_text = isinstance(raw.body, str)
        payload = (raw.body if is_text else json.dumps(raw.body)).encode()
        headers = {"Content-Type": "text/html" if is_text else "application/json", "Content-Length": len(payload)}
        self.send_response(raw.status)
        for name, value in (headers | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


def _reply(path, model, step):
    if path.endswith("/embeddings"):
        data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(step)]
        return {"object": "list", "model": model, "data": data}
    say = Say(step) if isinstance(step, str) else step
    common = {"id": "reply-1", "model": model, "usage": say.usage}
    if path.endswith("/messages"):
        blocks = [{"type": "text", "text": say.content}] if isinstance(say.content, str) else say.content
        return common | {
            "type": "message",
            "role": "assistant",
            "content": blocks,
            "stop_reason": say.stop or "end_turn",
        }
    message = {"role": "assistant", "content": say.content, **say.fields}
    choice = {"index": 0, "message": message, "finish_reason": say.stop or "stop"}
    return common | {"object": "chat.completion", "created": 0, "choices": [choice]}
