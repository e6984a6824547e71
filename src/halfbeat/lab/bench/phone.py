"""A Realtime client with an open microphone, which notes when each piece of a reply would sound."""

import base64
import contextlib
import itertools
import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from halfbeat.errors import HalfbeatError
from halfbeat.speech.audio import AUDIBLE, Audio, Samples, to_pcm
from halfbeat.speech.codecs import AudioDecoder, AudioEncoder, AudioFormat
from halfbeat.speech.synthesis.stream import Chunk
from halfbeat.transports.recording import PIECE_SECONDS

Json = dict[str, Any]


@dataclass(frozen=True)
class Arrival:
    """A server event. Times are on the monotonic clock."""

    event: Json
    at: float
    samples: Samples | None = None
    audible: tuple[float, float] | None = None  # From when to when, on a speaker that plays all it is sent.
    seconds: float = 0

    @property
    def kind(self) -> str:
        return str(self.event["type"])


class Phone:
    def __init__(
        self, socket: ClientConnection, session: Json, on_arrival: Callable[[Arrival], None]
    ) -> None:
        self.socket, self._on_arrival = socket, on_arrival
        socket.recv()
        self.send("session.update", session=session)
        if "session" not in (answer := json.loads(socket.recv())):
            raise HalfbeatError(f"The server refused the benchmark's session: {answer['error']['message']}")
        self._input, output = (
            AudioFormat(**answer["session"]["audio"][side]["format"]) for side in ("input", "output")
        )
        self._decode, self.output_rate = AudioDecoder(output), output.sample_rate
        self._lock = threading.Lock()
        self._unsaid = np.zeros(0, np.float32)
        self._said_until = time.monotonic()
        self._played_until = 0.0

    def send(self, kind: str, **fields: Any) -> None:
        self.socket.send(json.dumps({"type": kind, **fields}))

    def answer_call(self, call_id: str, output: str) -> None:
        item = {"type": "function_call_output", "call_id": call_id, "output": output}
        self.send("conversation.item.create", item=item)
        self.send("response.create")

    def write(self, text: str, **options: Any) -> None:
        item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
        self.send("conversation.item.create", item=item)
        self.send("response.create", response=options)

    def say(self, audio: Audio) -> float:
        """Returns at once, with the time of the first sample. It replaces whatever is still unsaid."""
        samples = audio.at(self._input.sample_rate).samples
        with self._lock:
            self._unsaid = samples
            return self._said_until

    def wait_for_speaker(self) -> None:
        time.sleep(max(self._played_until - time.monotonic(), 0))

    def receive(self, until: float) -> Arrival | None:
        if arrival := self._received(until):
            self._on_arrival(arrival)
        return arrival

    def _received(self, until: float) -> Arrival | None:
        try:
            event = json.loads(self.socket.recv(max(until - time.monotonic(), 0)))
        except (TimeoutError, ConnectionClosed):
            return None
        now = time.monotonic()
        if event["type"] != "response.output_audio.delta":
            return Arrival(event, now)
        samples, start = self._decode(base64.b64decode(event["delta"])), max(now, self._played_until)
        self._played_until = start + len(samples) / self.output_rate
        loud = start + np.flatnonzero(np.abs(samples) > AUDIBLE) / self.output_rate
        return Arrival(
            event,
            now,
            samples,
            (float(loud[0]), float(loud[-1])) if len(loud) else None,
            self._played_until - start,
        )

    def run_microphone(self) -> None:
        """Each piece is sent at the moment that a microphone would have it, until the call is over."""
        rate, encode, started = self._input.sample_rate, AudioEncoder(), self._said_until
        size = round(rate * PIECE_SECONDS)
        with contextlib.suppress(ConnectionClosed):
            for count in itertools.count(1):
                due = started + count * size / rate
                time.sleep(max(due - time.monotonic(), 0))
                with self._lock:
                    piece, self._unsaid, self._said_until = self._unsaid[:size], self._unsaid[size:], due
                chunk = Chunk(to_pcm(np.pad(piece, (0, size - len(piece)))))
                chunk.sample_rate = rate
                audio = base64.b64encode(encode(chunk, self._input)).decode()
                self.send("input_audio_buffer.append", audio=audio)


@contextlib.contextmanager
def dial(
    address: str, session: Json | None = None, on_arrival: Callable[[Arrival], None] = lambda _: None
) -> Iterator[Phone]:
    with connect(f"ws://{address}/v1/realtime", proxy=None, compression=None, max_queue=None) as socket:
        phone = Phone(socket, session or {}, on_arrival)
        microphone = threading.Thread(target=phone.run_microphone)
        microphone.start()
        yield phone
    microphone.join()
