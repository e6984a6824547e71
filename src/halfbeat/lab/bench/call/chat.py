"""Small talk and follow-ups, each spoken in the middle of a call about the handbook."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from halfbeat.documents.squad import Question
from halfbeat.lab.bench.caller import Exchange, take_turn
from halfbeat.lab.bench.measures import Report, end_of_speech, progress, spread
from halfbeat.lab.bench.phone import dial
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.lab.bench.voice import verdict

SCRIPTS = Path(__file__).with_name("chat.toml")


def bench_chat(count: int, serve: Sequence[str], caller: str, seed: int, tune: bool = False) -> Report:
    piper, calls = StockPiper(caller, seed), []
    for script in tomllib.loads(SCRIPTS.read_text(encoding="utf-8"))["tune" if tune else "test"][:count]:
        turns = [
            ("small talk", Question(script["opening"], ())),
            ("question", Question(script["question"], ())),
            ("follow-up", Question(script["follow_up"], (script["answer"],))),
            ("small talk", Question(script["closing"], ())),
        ]
        calls.append([(kind, question, piper.audio(question.text)) for kind, question in turns])
    taken: dict[str, list[tuple[Exchange, Question]]] = {"small talk": [], "question": [], "follow-up": []}
    with running_server(serve) as server:
        for call in progress(calls, "Chatting"):
            ends = [end_of_speech(audio) for *_, audio in call]
            with dial(server.address) as phone:
                for (kind, question, audio), end in zip(call, ends, strict=True):
                    taken[kind].append((take_turn(phone, audio, end), question))
                    phone.wait_for_speaker()
    del taken["question"]  # It only gives the follow-up something to lean on.
    rows = [
        {
            "kind": kind,
            "n": len(pairs),
            **spread([exchange.voice_to_voice_ms for exchange, _ in pairs]),
            "cut_ins": sum(exchange.cut_in for exchange, _ in pairs),
            "right": sum(verdict(*pair) == "right" for pair in pairs) if pairs[0][1].answers else None,
            "declined": sum(exchange.declined for exchange, _ in pairs),
        }
        for kind, pairs in taken.items()
    ]
    details = [{"said": asked.text, **each.as_json()} for pairs in taken.values() for each, asked in pairs]
    return {"chat": rows, "details": details}
