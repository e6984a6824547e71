"""A real OpenAI-compatible server on loopback with no model behind it: its delays and replies are known."""

import json
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
CHARACTERS_PER_TOKEN = 4
KEEP_ALIVE_S = 0.02


@dataclass
class Received:
    path: str
    headers: dict[str, str]  # Names in lower case.
    body: Json
    port: int  # The client's, which tells connections apart.
    hung_up: threading.Event = field(default_factory=threading.Event)  # Set if the client left early.

    @property
    def prompt(self) -> str:
        texts = [message.get("content") or "" for message in self.body.get("messages", ())]
        return "\n".join(map(str, texts)) or str(self.body.get("prompt", ""))


@dataclass(frozen=True)
class Failure:
    status: int = 500
    message: Any = "The stand-in failed."
    code: str | None = None
    param: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    in_a_list: bool = False  # As Gemini sends it.


@dataclass(frozen=True)
class Stall:
    """Never answers. With `keep_alive` it sends comments and empty deltas, and without it not a byte."""

    keep_alive: bool = True


@dataclass(frozen=True)
class Raw:
    """A whole object, or the events of a stream: there text goes as it is, and a float is seconds to wait."""

    payload: Json | Sequence[Json | str | float]


Outcome = str | Failure | Stall | Raw


def rough_tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


@dataclass
class StandIn:
    """Its fields may be changed while it runs."""

    reply: Outcome | Callable[[Received], Outcome]
    delay_ms: Callable[[int], float]  # From the prompt's tokens, until the first word.
    count_tokens: Callable[[str], int]
    url: str = ""  # The base URL, ending in /v1.
    requests: list[Received] = field(default_factory=list)


@contextmanager
def stand_in(
    reply: Outcome | Callable[[Received], Outcome] = "Hello from the stand-in.",
    delay_ms: Callable[[int], float] = lambda prompt_tokens: 0,
    count_tokens: Callable[[str], int] = rough_tokens,
) -> Iterator[StandIn]:
    with _HttpServer(("127.0.0.1", 0), _Handler) as server:
        server.script = StandIn(reply, delay_ms, count_tokens, f"http://127.0.0.1:{server.server_port}/v1")
        server.connections = set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.script
        finally:
            server.shutdown()
            for connection in list(server.connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


class _HttpServer(ThreadingHTTPServer):
    request_queue_size = 256
    script: StandIn
    connections: set[socket.socket]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _HttpServer

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        arrived, script = time.monotonic(), self.server.script
        if len(given := self.rfile.read(size := int(self.headers["content-length"]))) < size:
            raise ConnectionResetError
        body = json.loads(given)
        headers = {name.lower(): value for name, value in self.headers.items()}
        script.requests.append(received := Received(self.path, headers, body, self.client_address[1]))
        outcome = script.reply(received) if callable(script.reply) else script.reply
        tokens = script.count_tokens(received.prompt)
        try:
            self._wait(arrived + script.delay_ms(tokens) / 1000 - time.monotonic())
            if isinstance(outcome, str):
                outcome = _completion(received, outcome, tokens, script.count_tokens(outcome))
            self._answer(outcome)
        except ConnectionError:
            received.hung_up.set()
            raise

    def _answer(self, outcome: Failure | Stall | Raw) -> None:
        match outcome:
            case Failure(status, message, code, param, headers, in_a_list):
                error = {"message": message, "type": "error", "param": param, "code": code}
                self._whole(status, [{"error": error}] if in_a_list else {"error": error}, headers)
            case Stall(keep_alive):
                if keep_alive:
                    self._open_stream()
                while True:
                    self._wait(KEEP_ALIVE_S)
                    if keep_alive:
                        self._send(': keep-alive\n\ndata: {"choices": [{"index": 0, "delta": {}}]}\n\n')
            case Raw(dict(payload)):
                self._whole(200, payload, {})
            case Raw(events):
                self._open_stream()
                for event in events:
                    if isinstance(event, float):
                        self._wait(event)
                    else:
                        self._send(event if isinstance(event, str) else f"data: {json.dumps(event)}\n\n")
                self._send("")

    def _wait(self, seconds: float) -> None:
        # A client that is waiting sends nothing, so a readable socket is a closed one.
        if seconds > 0 and select.select([self.connection], [], [], seconds)[0]:
            raise ConnectionResetError

    def _head(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _whole(self, status: int, payload: Json | list[Json], headers: Mapping[str, str]) -> None:
        body = json.dumps(payload).encode()
        self._head(status, {"content-type": "application/json", "content-length": str(len(body)), **headers})
        self.wfile.write(body)

    def _open_stream(self) -> None:
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})

    def _send(self, text: str) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data := text.encode()), data))


def _completion(received: Received, text: str, prompt_tokens: int, completion_tokens: int) -> Raw:
    chat, body = received.path.endswith("/chat/completions"), received.body
    kind = "chat.completion" if chat else "text_completion"
    head = {"id": "stand-in", "object": kind, "created": int(time.time()), "model": body.get("model")}
    usage = {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": completion_tokens,
        "total_tokens": prompt_tokens + completion_tokens,
    }

    def part(key: str, text: str, reason: str | None) -> Json:
        said = {key: {"role": "assistant", "content": text}} if chat else {"text": text}
        return head | {"choices": [{"index": 0, **said, "finish_reason": reason}]}

    if not body.get("stream"):
        return Raw(part("message", text, "stop") | {"usage": usage})
    head["object"] = "chat.completion.chunk" if chat else kind
    first, *others = text.split(" ")
    events = [part("delta", word, None) for word in (first, *(f" {word}" for word in others))]
    events.append(part("delta", "", "stop"))
    if (body.get("stream_options") or {}).get("include_usage"):
        events.append(head | {"choices": [], "usage": usage})
    return Raw([*events, "data: [DONE]\n\n"])
