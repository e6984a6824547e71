"""The handbook's questions, asked over SIP: beside the WebSocket, and on a bad line beside a clean one."""

import itertools
import math
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.documents.squad import Question
from halfbeat.lab.bench.caller import PATIENCE_SECONDS, Exchange, has_its_opening, take_turn
from halfbeat.lab.bench.measures import Report, end_of_speech, progress, spread, word_error_rate
from halfbeat.lab.bench.phone import dial
from halfbeat.lab.bench.server_process import ServerProcess
from halfbeat.lab.bench.sip.kamailio import free_udp_port
from halfbeat.lab.bench.sip.phone import SipPhone
from halfbeat.lab.bench.sip.trunk import as_trunk, logged_call, phone_server
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.lab.bench.voice import verdict
from halfbeat.speech.audio import Audio
from halfbeat.speech.codecs import TELEPHONE_RATE

GREETING = {"call": {"greeting": "Hello."}}
MU_LAW = {"audio": {side: {"format": {"type": "audio/pcmu"}} for side in ("input", "output")}}
LINES: dict[str, dict[str, Any]] = {"clean": {}, "2% loss, 40 ms of jitter": {"loss": 0.02, "jitter": 0.04}}
AT_ONCE = 4  # As many calls as two cores carry.
PAUSE_SECONDS = 0.2  # Between the greeting and the question.


def bench_latency(count: int, caller: str, seed: int) -> Report:
    """Each recording goes both ways, which take turns at being first."""
    asked, port = _recorded(count, caller, seed), free_udp_port()
    exchanges: dict[str, list[Exchange]] = {"SIP": [], "WebSocket": []}
    with phone_server({"sip": as_trunk(port), **GREETING}) as server:
        for at, (_, audio, seconds) in enumerate(progress(asked, "Asking")):
            for way in sorted(exchanges, reverse=bool(at % 2)):
                if way == "SIP":
                    exchanges[way].append(_over_sip(SipPhone(port), audio, seconds))
                else:
                    exchanges[way].append(_over_websocket(server, audio, seconds))
    times = {way: [each.voice_to_voice_ms for each in done] for way, done in exchanges.items()}
    rows = [
        {"way": way, "n": count, **spread(times[way]), "cut_ins": sum(each.cut_in for each in done)}
        for way, done in exchanges.items()
    ]
    extra = [sip - ws if math.isfinite(ws) else math.inf for sip, ws in zip(*times.values(), strict=True)]
    return {"voice_to_voice": [*rows, {"way": "SIP's extra", "n": count, **spread(extra), "cut_ins": None}]}


def bench_loss(count: int, caller: str, seed: int) -> Report:
    """Both lines carry each recording at about the same time, so that they meet the same load."""
    asked, port = _recorded(count, caller, seed), free_udp_port()
    calls = list(itertools.product(range(count), LINES))
    numbers = {call: str(1_000_000 + place) for place, call in enumerate(calls)}
    settings = {"sip": as_trunk(port), "server": {"max_calls": 2 * AT_ONCE}, **GREETING}
    with phone_server(settings, logged=True) as server, ThreadPoolExecutor(AT_ONCE) as pool:

        def ask(at: int, line: str) -> Exchange:
            phone = SipPhone(port, numbers[at, line], seed=seed + at, **LINES[line])
            return _over_sip(phone, *asked[at][1:], whole=True)

        running = {call: pool.submit(ask, *call) for call in calls}
        exchanges = {call: running[call].result() for call in progress(calls, "Asking")}
        for call, exchange in exchanges.items():
            _read_log(exchange, server, numbers[call])
    rows, details = [], []
    for line in LINES:
        pairs = [(exchanges[at, line], question) for at, (question, *_) in enumerate(asked)]
        verdicts = Counter(verdict(*pair) for pair in pairs)
        counts = {name: verdicts[name] for name in ("right", "declined", "wrong", "failed")}
        wer = word_error_rate((exchange.heard, question.text) for exchange, question in pairs)
        rows.append(
            {"line": line, "n": count, **counts, "cut_ins": sum(e.cut_in for e, _ in pairs), "wer": wer}
        )
        details += [
            {"line": line, "question": question.text, "verdict": verdict(each, question), **each.as_json()}
            for each, question in pairs
        ]
    return {"answers": rows, "details": details}


def _recorded(count: int, caller: str, seed: int) -> list[tuple[Question, Audio, float]]:
    """With when the speech ends. A question that comes round again is spoken anew."""
    piper, questions = (
        StockPiper(caller, seed),
        itertools.islice(itertools.cycle(handbook_questions()), count),
    )
    return [
        (each, audio := piper.audio(each.text).at(TELEPHONE_RATE), end_of_speech(audio)) for each in questions
    ]


def _over_sip(phone: SipPhone, question: Audio, speech_seconds: float, whole: bool = False) -> Exchange:
    with phone:
        if phone.invite().status_code != 200:
            return Exchange()
        phone.hear_out(time.monotonic(), PAUSE_SECONDS)
        finished = (began := phone.say(question)) + speech_seconds
        answered = phone.first_sound(finished, PATIENCE_SECONDS)
        if whole and math.isfinite(answered):
            phone.hear_out(finished, quiet=0.8)
        phone.hang_up()
        return Exchange((answered - finished) * 1000, cut_in=phone.first_sound(began, 0) < finished)


def _over_websocket(server: ServerProcess, question: Audio, speech_seconds: float) -> Exchange:
    with dial(server.address, MU_LAW) as phone:
        until = time.monotonic() + PATIENCE_SECONDS
        while (arrival := phone.receive(until)) and arrival.kind != "response.done":
            pass
        phone.wait_for_speaker()
        time.sleep(PAUSE_SECONDS)
        return take_turn(phone, question, speech_seconds, has_its_opening)


def _read_log(exchange: Exchange, server: ServerProcess, number: str) -> None:
    """A phone gets no text, so the words come from the call log, once it has the call's end."""
    while (call := logged_call(server, number)) and not call["ending"]:
        time.sleep(0.1)
    if turns := [turn for turn in call.get("data", ()) if turn["heard"]]:
        exchange.heard = " ".join(turn["heard"] for turn in turns)
        exchange.reply, exchange.declined = turns[-1]["said"], turns[-1]["outcome"] == "declined"
