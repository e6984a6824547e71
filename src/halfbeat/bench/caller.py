"""A Realtime client that speaks one question in real time and notes what it hears, and when."""

import base64
import contextlib
import json
import math
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from halfbeat.agent.rehearsal import in_real_time
from halfbeat.bench.measures import end_of_speech, first_audible
from halfbeat.config import PROTOCOL_RATE
from halfbeat.speech.audio import Audio, from_pcm, to_pcm

PATIENCE_SECONDS = 10


@dataclass
class Exchange:
    voice_to_voice_ms: float = math.inf
    cut_in: bool = False
    heard: str = ""
    reply: str = ""
    model: str = ""
    declined: bool = False
    stages: list[dict[str, Any]] = field(default_factory=list)


def ask_aloud(address: str, question: Audio) -> Exchange:
    """One call for one question. It hangs up once the answer is audible and its opening words are known."""
    question = question.at(PROTOCOL_RATE)
    speech_seconds = end_of_speech(question)
    with connect(f"ws://{address}/v1/realtime", proxy=None, compression=None, max_queue=None) as socket:
        rate = json.loads(socket.recv())["session"]["audio"]["output"]["format"]["rate"]
        started = time.monotonic()
        speaker = threading.Thread(target=_speak, args=(socket, question, started))
        speaker.start()
        exchange = Exchange()
        with contextlib.suppress(TimeoutError, ConnectionClosed):
            _listen(socket, exchange, started + speech_seconds, rate)
    speaker.join()
    return exchange


def _speak(socket: ClientConnection, question: Audio, started: float) -> None:
    with contextlib.suppress(ConnectionClosed):
        for piece in in_real_time(question, started):
            socket.send(
                json.dumps(
                    {"type": "input_audio_buffer.append", "audio": base64.b64encode(to_pcm(piece)).decode()}
                )
            )


def _listen(socket: ClientConnection, exchange: Exchange, finished_at: float, rate: int) -> None:
    played_until = created_at = 0.0
    while True:
        event = json.loads(socket.recv(max(finished_at + PATIENCE_SECONDS - time.monotonic(), 0)))
        now = time.monotonic()
        match event["type"]:
            case "conversation.item.input_audio_transcription.completed":
                exchange.heard = f"{exchange.heard} {event['transcript']}".strip()
            case "response.created":
                exchange.reply, exchange.voice_to_voice_ms, played_until, created_at = "", math.inf, 0.0, now
            case "halfbeat.answer":
                exchange.model, exchange.declined = event["model"], event["declined"]
            case "response.output_audio_transcript.delta":
                exchange.reply += event["delta"]
            case "response.output_audio.delta":
                samples, plays_at = from_pcm(base64.b64decode(event["delta"])), max(now, played_until)
                played_until = plays_at + len(samples) / rate
                if (offset := first_audible(samples)) is not None:
                    exchange.cut_in |= plays_at + offset / rate < finished_at
                    # A reply begun before the caller finished answers half a question, and stops no clock.
                    if created_at >= finished_at:
                        delay_ms = (plays_at + offset / rate - finished_at) * 1000
                        exchange.voice_to_voice_ms = min(exchange.voice_to_voice_ms, delay_ms)
            case "halfbeat.timeline":
                exchange.stages = event["stages"]
        answered = math.isfinite(exchange.voice_to_voice_ms) and exchange.stages
        if answered and (exchange.model == "worker" or event["type"] == "response.done"):
            return
