"""Voice-to-voice time, cut-ins and right answers, measured at a client of a real server."""

from collections import Counter
from pathlib import Path

from halfbeat.answers.wording import CITATION
from halfbeat.documents.squad import Question
from halfbeat.evaluate.machine import machine
from halfbeat.evaluate.question_sets import QuestionSet
from halfbeat.lab.bench.caller import Exchange, ask_aloud
from halfbeat.lab.bench.measures import Report, progress, spread, word_error_rate
from halfbeat.lab.bench.server_process import busy_processes, running_server
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.routing.scoring import is_right
from halfbeat.speech.audio import read_audio


def verdict(exchange: Exchange, question: Question) -> str:
    if not exchange.answered:
        return "failed"
    if exchange.declined:
        return "declined"
    if not question.answers:
        return "unscored"
    # The source's name is left out: it could match a reference by luck.
    return "right" if is_right(exchange.reply.partition(CITATION)[0], question.answers) else "wrong"


def _speculation(exchanges: list[Exchange]) -> Report:
    """Work is the time for which replies had the cores before their first audio."""
    kept, wasted = sum(each.work_ms for each in exchanges), sum(each.wasted_ms for each in exchanges)
    return {
        "turns_with_waste": sum(bool(each.wasted_ms) for each in exchanges),
        "work_ms": round(kept + wasted),
        "wasted_share": round(wasted / ((kept + wasted) or 1), 3),
    }


def bench_voice(asked: QuestionSet, caller: str, config: Path | None, seed: int, busy: int = 0) -> Report:
    if asked.recordings:
        recordings = [read_audio(file) for file in asked.recordings]
    else:
        piper = StockPiper(caller, seed)
        recordings = [piper.audio(question.text) for question in asked.questions]
    serve = ["--docs", str(asked.docs), *(["--config", str(config)] if config else [])]
    with running_server(serve) as server, busy_processes(busy):
        exchanges = [ask_aloud(server.address, recording) for recording in progress(recordings, "Asking")]
        memory = server.resident_mb(peak=True)

    pairs = list(zip(exchanges, asked.questions, strict=True))
    verdicts = Counter(verdict(*pair) for pair in pairs)
    summary = {
        "n": len(pairs),
        **spread([exchange.voice_to_voice_ms for exchange in exchanges]),
        "cut_ins": sum(exchange.cut_in for exchange in exchanges),
        **{name: verdicts[name] for name in ("right", "declined", "wrong", "unscored", "failed")},
        "wer": word_error_rate((exchange.heard, question.text) for exchange, question in pairs),
    }
    durations: dict[str, list[float]] = {}
    for stage in (stage for exchange in exchanges for stage in exchange.stages):
        durations.setdefault(stage["name"], []).append(stage["end_ms"] - stage["start_ms"])
    turns = [
        {
            "question": question.text,
            "references": question.answers,
            "verdict": verdict(exchange, question),
            **exchange.as_json(),
        }
        for exchange, question in pairs
    ]
    return {
        "machine": machine(),
        "voice_to_voice": [summary],
        "stages": [{"stage": name, "n": len(times), **spread(times)} for name, times in durations.items()],
        "speculation": [_speculation(exchanges)],
        "server": [{"ready_seconds": round(server.ready_seconds, 1), "peak_resident_mb": memory}],
        "details": turns,
    }
