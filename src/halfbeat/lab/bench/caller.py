"""One spoken turn of a benchmark's caller: what comes back, and when."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from halfbeat.lab.bench.measures import Report, end_of_speech
from halfbeat.lab.bench.phone import Arrival, Json, Phone, dial
from halfbeat.settings import Calls
from halfbeat.speech.audio import Audio

PATIENCE_SECONDS, LONGEST_REPLY_SECONDS = 10, 60
SUCCESS = json.dumps({"status": "success"})


@dataclass
class Exchange:
    voice_to_voice_ms: float = math.inf
    cut_in: bool = False  # A reply that was heard, or a tool call, began before the caller had finished.
    heard: str = ""
    reply: str = ""
    model: str = ""
    declined: bool = False
    calls: list[Json] = field(default_factory=list)
    call_ms: float = math.inf  # Until the first of them.
    stages: list[dict[str, Any]] = field(default_factory=list)
    work_ms: float = 0
    wasted_ms: float = 0

    @property
    def answered(self) -> bool:
        return math.isfinite(self.voice_to_voice_ms)

    def as_json(self) -> Report:
        return {name: None if value == math.inf else value for name, value in asdict(self).items()}


def has_its_opening(exchange: Exchange) -> bool:
    """An answer or a set phrase is one clause, so all its words are known once it sounds."""
    return exchange.answered and bool(exchange.stages) and exchange.model in ("worker", "halfbeat")


def ask_aloud(
    address: str,
    question: Audio,
    session: Json | None = None,
    is_enough: Callable[[Exchange], bool] = has_its_opening,
) -> Exchange:
    """One call for one turn."""
    speech_seconds = end_of_speech(question)
    with dial(address, session) as phone:
        return take_turn(phone, question, speech_seconds, is_enough)


def take_turn(
    phone: Phone, words: Audio, speech_seconds: float, is_enough: Callable[[Exchange], bool] = lambda _: False
) -> Exchange:
    """Listens to the end of the reply, or until it `is_enough`. Every tool succeeds at once."""
    listener = _ExchangeRecorder(phone.say(words) + speech_seconds)
    exchange = listener.exchange
    while not is_enough(exchange):
        patience = LONGEST_REPLY_SECONDS if exchange.answered else PATIENCE_SECONDS
        if not (arrival := phone.receive(listener.finished_at + patience)):
            break
        listener.note(arrival)
        if arrival.kind == "response.done":
            calls = [item for item in arrival.event["response"]["output"] if item["type"] == "function_call"]
            for call in calls:
                phone.answer_call(call["call_id"], SUCCESS)
            if exchange.answered and not calls:
                break
    return exchange


class _ExchangeRecorder:
    def __init__(self, finished_at: float) -> None:
        self.exchange, self.finished_at = Exchange(), finished_at
        self._stops_the_clock = False

    def note(self, arrival: Arrival) -> None:
        exchange, event = self.exchange, arrival.event
        match arrival.kind:
            case "conversation.item.input_audio_transcription.completed":
                exchange.heard = f"{exchange.heard} {event['transcript']}".strip()
            case "response.created":
                exchange.reply, exchange.voice_to_voice_ms = "", math.inf
                # A reply begun before the caller finished answers half a question.
                self._stops_the_clock = arrival.at >= self.finished_at
            case "halfbeat.answer":
                exchange.model, exchange.declined = event["model"], event["declined"]
            case "response.output_audio_transcript.delta" if event["delta"].strip() != Calls().announcement:
                exchange.reply += event["delta"]
            case "response.output_audio.delta" if arrival.audible:
                delay_ms = self._ms_until(arrival.audible[0])
                exchange.cut_in |= delay_ms < 0 or not self._stops_the_clock
                if self._stops_the_clock and exchange.reply:
                    exchange.voice_to_voice_ms = min(exchange.voice_to_voice_ms, delay_ms)
            case "response.function_call_arguments.done":
                exchange.calls.append({"name": event["name"], "args": json.loads(event["arguments"])})
                exchange.cut_in |= (delay_ms := self._ms_until(arrival.at)) < 0
                if delay_ms >= 0:
                    exchange.call_ms = min(exchange.call_ms, delay_ms)
            case "halfbeat.timeline":
                exchange.stages = exchange.stages or event["stages"]
                exchange.work_ms += event["work_ms"]
                exchange.wasted_ms += event["wasted_ms"]

    def _ms_until(self, time: float) -> float:
        return (time - self.finished_at) * 1000
