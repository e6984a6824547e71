"""People's recordings through a real server: coffee orders, a conversation with tools, and lone digits."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from halfbeat.errors import InputError
from halfbeat.lab.bench.caller import Exchange, take_turn
from halfbeat.lab.bench.measures import Report, end_of_speech, progress, spread, start_of_speech
from halfbeat.lab.bench.phone import Json, dial
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.bench.turns.sets import TUNING_ORDERS, Line, RecordedTurn
from halfbeat.routing.scoring import token_f1
from halfbeat.speech.audio import Audio, read_audio

LEAD_SECONDS = 0.5
LEAST_OVERLAP = 0.5
_TELEPHONE = {"audio": {side: {"format": {"type": "audio/pcmu"}} for side in ("input", "output")}}


def bench_coffee(
    data: Path, count: int, serve: Sequence[str], tune: bool = False, line: Line = "clean"
) -> Report:
    folder = data / "coffee"
    tool, orders = json.loads(_text(folder / "tool.json")), _rows(folder / "labels.jsonl")
    orders = (orders[:TUNING_ORDERS] if tune else orders[TUNING_ORDERS:])[:count]
    files = [folder / order["audio"] for order in orders]
    recordings = [RecordedTurn(file.stem, partial(read_audio, file)).over(line, data) for file in files]
    session, exchanges = {"tools": [tool]} | ({} if line == "clean" else _TELEPHONE), []
    with running_server(serve) as server:
        for audio, end in progress(recordings, "Ordering"):
            with dial(server.address, session) as phone:
                exchanges.append(take_turn(phone, audio, end, lambda each: bool(each.calls and each.stages)))
    rights = [
        exchange.calls == [{"name": tool["name"], "args": order["slots"]}] and not exchange.cut_in
        for exchange, order in zip(exchanges, orders, strict=True)
    ]
    summary = {
        "n": len(orders),
        "right": sum(rights),
        **spread([exchange.call_ms for exchange in exchanges]),
        "cut_ins": sum(exchange.cut_in for exchange in exchanges),
    }
    return {"coffee": [summary], "details": _details(orders, exchanges, rights)}


def bench_conference(data: Path, count: int, serve: Sequence[str]) -> Report:
    folder = data / "conference"
    tools, turns = json.loads(_text(folder / "tools.json")), _rows(folder / "turns.jsonl")[:count]
    recordings = [_promptly(read_audio(folder / turn["audio"])) for turn in turns]
    timed = [(audio, end_of_speech(audio)) for audio in recordings]
    exchanges = []
    with (
        running_server([*serve, "--docs", str(folder / "knowledge_base.txt")]) as server,
        dial(server.address, {"tools": tools}) as phone,
    ):
        for audio, speech_seconds in progress(timed, "Talking"):
            exchanges.append(take_turn(phone, audio, speech_seconds))
            phone.wait_for_speaker()
    pairs = [(each.calls, turn["call"]) for each, turn in zip(exchanges, turns, strict=True)]
    rights = [is_the_call(*pair) for pair in pairs]
    due = [(made, wanted) for made, wanted in pairs if wanted]
    summary = {
        "n": len(turns),
        **spread([exchange.voice_to_voice_ms for exchange in exchanges]),
        "cut_ins": sum(exchange.cut_in for exchange in exchanges),
        "calls_due": len(due),
        "tool_right": sum([call["name"] for call in made] == [wanted["name"]] for made, wanted in due),
        "call_right": sum(is_the_call(*pair) for pair in due),
        "undue_calls": sum(len(made) for made, wanted in pairs if not wanted),
    }
    return {"conference": [summary], "details": _details(turns, exchanges, rights)}


def bench_digits(data: Path, count: int, serve: Sequence[str]) -> Report:
    if not (files := sorted((data / "digits").glob("*.wav"))[:count]):
        raise InputError(f"{data / 'digits'} has no .wav files. Check --data.")
    exchanges = []
    with running_server(serve) as server:
        for audio in progress([read_audio(file) for file in files], "Dialling"):
            with dial(server.address, _TELEPHONE) as phone:  # They are trimmed, so the speech ends with them.
                exchanges.append(take_turn(phone, audio, audio.seconds, lambda each: each.answered))
    replied = [exchange.answered for exchange in exchanges]
    summary = {
        "n": len(files),
        "replied": sum(replied),
        **spread([exchange.voice_to_voice_ms for exchange in exchanges]),
    }
    return {"digits": [summary], "details": _details([{"audio": f.name} for f in files], exchanges, replied)}


def is_the_call(made: Sequence[Json], wanted: Json | None) -> bool:
    """An argument may be free text, so it is right if it shares half its words with the label's."""
    if not wanted or len(made) != 1:
        return not (made or wanted)
    given, labelled = made[0]["args"], wanted["args"] or {}
    return made[0]["name"] == wanted["name"] and all(
        token_f1(str(given.get(name, "")), [str(value)]) >= LEAST_OVERLAP for name, value in labelled.items()
    )


def _promptly(audio: Audio) -> Audio:
    """Long silence before the speech only makes the run longer."""
    return Audio(
        audio.samples[max(round((start_of_speech(audio) - LEAD_SECONDS) * audio.rate), 0) :], audio.rate
    )


def _details(labels: Iterable[Json], exchanges: Iterable[Exchange], rights: Iterable[bool]) -> list[Json]:
    rows = zip(labels, exchanges, rights, strict=True)
    return [{"label": label, "right": right, **exchange.as_json()} for label, exchange, right in rows]


def _rows(file: Path) -> list[Json]:
    return [json.loads(line) for line in _text(file).splitlines() if line.strip()]


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check --data.") from error
