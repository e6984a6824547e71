"""What a caller's speaker does: how soon it falls silent when they cut in, and whether it runs dry."""

import itertools
import math
import random
import time
from collections.abc import Iterator, Sequence

from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.lab.bench.caller import LONGEST_REPLY_SECONDS
from halfbeat.lab.bench.measures import Report, progress, spread, start_of_speech
from halfbeat.lab.bench.phone import Arrival, Phone, dial
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.speech.audio import Audio, to_pcm
from halfbeat.transports.playout import Playout

# Model-written.
CUTTING_IN = (
    "Wait, I meant on Sunday.",
    "Sorry, how much was that?",
    "No, stop.",
    "Actually, one more thing.",
)
CHAT = ("Tell me a story.", "Hello, who are you?", "What can you do?")
WEATHER = {
    "type": "function",
    "name": "get_weather",
    "description": "Get the current weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
JITTER_SECONDS, TOOL_SECONDS = 0.08, 5
LISTENING_SECONDS = 1.5


def bench_silence(count: int, serve: Sequence[str], caller: str, seed: int) -> Report:
    piper, draw = StockPiper(caller, seed), random.Random(seed)
    phrases = [(audio := piper.audio(text), start_of_speech(audio)) for text in CUTTING_IN]
    trials = list(zip(handbook_questions()[:count], itertools.cycle(phrases)))
    with running_server(serve) as server:
        times = [
            _cut_in(server.address, question.text, *phrase, draw.uniform(0.1, 1.0))
            for question, phrase in progress(trials, "Cutting in")
        ]
    slowest = round(max(times), 1) if math.isfinite(max(times)) else None
    return {"silence": [{"n": len(times), **spread(times), "slowest_ms": slowest}]}


def _cut_in(address: str, question: str, words: Audio, onset: float, after: float) -> float:
    """Milliseconds from the caller's first sound to the reply's last. Infinite if the reply runs on."""
    with dial(address) as phone:
        phone.write(question)
        arrivals = _arrivals(phone, LONGEST_REPLY_SECONDS)
        last_sound = first_sound = next((each.audible[0] for each in arrivals if each.audible), math.inf)
        began = math.inf
        for arrival in arrivals:
            last_sound = arrival.audible[1] if arrival.audible else last_sound
            if math.isinf(began) and arrival.at >= first_sound + after:
                began = phone.say(words) + onset
            if arrival.kind == "response.done":
                stopped = arrival.event["response"]["status"] == "cancelled"
                return max(last_sound - began, 0) * 1000 if stopped else math.inf
    return math.inf


def bench_gaps(count: int, serve: Sequence[str], seed: int) -> Report:
    draw, rows = random.Random(seed), []
    asked = list(itertools.islice(itertools.chain(CHAT, (each.text for each in handbook_questions())), count))
    with running_server(serve) as server:
        replies = [_reply(server.address, text) for text in progress(asked, "Listening")]
        waits = [_reply(server.address, "What's the weather in Oslo?") for _ in range(math.ceil(count / 5))]
    for name, calls, jitter in (
        ("clean", replies, 0.0),
        (f"{JITTER_SECONDS * 1000:.0f} ms of jitter", replies, JITTER_SECONDS),
        (f"a tool of {TOOL_SECONDS} s, and jitter", waits, JITTER_SECONDS),
    ):
        arrivals = [arrival for _, call in calls for arrival in call]
        rows.append(
            {
                "line": name,
                "n": len(calls),
                "clauses": sum(each.kind == "response.output_audio_transcript.delta" for each in arrivals),
                "chunks": sum(each.samples is not None for each in arrivals),
                "gaps": sum(gaps(call, rate, jitter, draw) for rate, call in calls),
            }
        )
    return {"gaps": rows}


def gaps(arrivals: Sequence[Arrival], rate: int, jitter: float, draw: random.Random) -> int:
    """In the playout buffer, with each event delayed at random and kept in order, as TCP keeps it."""
    playout, now = Playout(rate), 0.0
    for arrival in arrivals:
        now = max(now, arrival.at + draw.uniform(0, jitter))
        if arrival.samples is not None:
            playout.put(to_pcm(arrival.samples), now)
        elif arrival.kind in ("response.output_audio_transcript.delta", "response.done"):
            playout.end_clause(now)
    return playout.gaps


def _reply(address: str, text: str) -> tuple[int, list[Arrival]]:
    """The rate, and all that arrives until the answer has been spoken. The tool is slow."""
    kept, call_id, due = [], None, math.inf
    with dial(address, {"tools": [WEATHER]}) as phone:
        phone.write(text)
        while True:
            if not (arrival := phone.receive(min(due, time.monotonic() + LONGEST_REPLY_SECONDS))):
                if not call_id:
                    break
                phone.answer_call(call_id, "It is snowing in Oslo, and it will clear by the evening.")
                call_id, due = None, math.inf
                continue
            kept.append(arrival)
            if arrival.kind == "response.function_call_arguments.done":
                call_id, due = arrival.event["call_id"], arrival.at + TOOL_SECONDS
            elif arrival.kind == "response.done" and not call_id:
                break
    return phone.output_rate, kept


def _arrivals(phone: Phone, seconds: float) -> Iterator[Arrival]:
    until = time.monotonic() + seconds
    return iter(lambda: phone.receive(until), None)
