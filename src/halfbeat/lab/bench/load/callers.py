"""Callers who ask about the handbook turn after turn, or hang up at any moment."""

import contextlib
import math
import random
import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from websockets.exceptions import InvalidStatus

from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.documents.squad import Question
from halfbeat.lab.bench.caller import take_turn
from halfbeat.lab.bench.load.listeners import BUFFER_SECONDS
from halfbeat.lab.bench.measures import end_of_speech
from halfbeat.lab.bench.phone import Arrival, dial
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.lab.bench.voice import verdict
from halfbeat.speech.audio import Audio

THINKING_SECONDS = 0.3, 1.5  # Between a reply and the next question.
SMALL_TALK = "Hello, how are you today?", "Thanks, that helps a lot."


class Recording(NamedTuple):
    question: Question
    audio: Audio
    speech_seconds: float


@dataclass
class Caller:
    """What one caller met with."""

    refused_ms: list[float] = field(default_factory=list)
    delays_ms: list[float] = field(default_factory=list)
    right: int = 0
    cut_ins: int = 0
    underruns: int = 0
    errors: int = 0
    calls: int = 0
    _dry_at: float = 0

    def note(self, arrival: Arrival) -> None:
        if arrival.samples is not None:
            self.underruns += 0 < self._dry_at < arrival.at
            playing_until = self._dry_at if arrival.at <= self._dry_at else arrival.at + BUFFER_SECONDS
            self._dry_at = playing_until + arrival.seconds
        elif arrival.kind in ("response.created", "halfbeat.paused"):
            self._dry_at = 0
        self.errors += arrival.kind == "error" or arrival.event.get("response", {}).get("status") == "failed"


def recordings(count: int, seed: int, small_talk: bool = False) -> list[Recording]:
    piper, questions = (
        StockPiper("en_US-john-medium", seed),
        random.Random(seed).sample(handbook_questions(), count),
    )
    questions += [Question(text, ()) for text in SMALL_TALK if small_talk]
    return [Recording(each, audio := piper.audio(each.text), end_of_speech(audio)) for each in questions]


def converse(address: str, asked: Sequence[Recording], seconds: float, rng: random.Random) -> Caller:
    caller, until = Caller(), time.monotonic() + seconds
    time.sleep(rng.uniform(0, min(seconds / 4, 5)))
    started = time.monotonic()
    try:
        with dial(address, on_arrival=caller.note) as phone:
            caller.calls += 1
            while not caller.delays_ms or time.monotonic() < until:
                question, audio, speech_seconds = rng.choice(asked)
                exchange = take_turn(phone, audio, speech_seconds)
                caller.delays_ms.append(exchange.voice_to_voice_ms)
                caller.right += verdict(exchange, question) == "right"
                caller.cut_ins += exchange.cut_in
                phone.wait_for_speaker()
                time.sleep(rng.uniform(*THINKING_SECONDS))
    except InvalidStatus as refusal:
        caller.refused_ms.append((time.monotonic() - started) * 1000)
        caller.errors += refusal.response.status_code != 429
    return caller


def converse_together(address: str, asked: Sequence[Recording], count: int, seconds: float) -> list[Caller]:
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda at: converse(address, asked, seconds, random.Random(at)), range(count)))


def call_and_vanish(address: str, asked: Sequence[Recording], until: float, rng: random.Random) -> Caller:
    """Call after call, each cut off at a random moment: half of them with no closing handshake."""
    caller = Caller()
    while time.monotonic() < until:
        with dial(address, on_arrival=caller.note) as phone:
            caller.calls, leaves_at = caller.calls + 1, time.monotonic() + rng.uniform(0, 30)
            while (now := time.monotonic()) < leaves_at:
                _, audio, speech_seconds = rng.choice(asked)
                next_at, delay_ms = phone.say(audio) + speech_seconds + (wait := rng.uniform(1, 6)), math.inf
                while arrival := phone.receive(min(next_at, leaves_at)):
                    if arrival.audible and arrival.at > now + speech_seconds:
                        delay_ms = min(delay_ms, (arrival.audible[0] - next_at + wait) * 1000)
                caller.delays_ms += [delay_ms] if math.isfinite(delay_ms) else []
                if time.monotonic() < min(next_at, leaves_at):  # The server has hung up.
                    caller.errors += 1
                    break
            if rng.random() < 0.5:
                with contextlib.suppress(OSError):
                    phone.socket.socket.shutdown(socket.SHUT_RDWR)
    return caller
