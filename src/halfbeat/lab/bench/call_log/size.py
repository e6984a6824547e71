"""`bench log size`: how long each route takes on a large log."""

import random
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path

import httpx2
import numpy as np
import uvicorn
from sqlalchemy import bindparam, select

from halfbeat.agent.agent import Agent
from halfbeat.call_log import changes
from halfbeat.call_log.entries import CallEntry, Json, MessageEntry, Outcome, TurnEntry
from halfbeat.call_log.log import CallLog
from halfbeat.call_log.tables import misses, question_groups
from halfbeat.documents.files import HANDBOOK
from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.lab.bench.call_log.postgres import running_postgres
from halfbeat.lab.bench.measures import Report, progress, spread
from halfbeat.runtime.ids import new_id
from halfbeat.server.app import guarded_app
from halfbeat.server.call_log_routes import call_log_routes
from halfbeat.server.shared_state import SharedState
from halfbeat.settings import Settings
from halfbeat.values.text import split_sentences

AT_ONCE, DAYS, REPEATS = 2_000, 80, 10
MISSES_A_GROUP = 15
OUTCOMES: dict[Outcome, int] = {"answered": 70, "other": 10, "declined": 12, "unsure": 6, "rejected": 2}


def bench_size(count: int, postgres: bool, folder: Path | None) -> Report:
    with ExitStack() as stack:
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(running_postgres()).url if postgres else f"sqlite:///{folder}/calls.db"
        settings = Settings().updated({"call_log": {"url": url, "spool": folder / "spool"}})
        if not CallLog(settings).calls(limit=1)["total"]:
            _fill(settings, count)
        client = stack.enter_context(_served(Agent(None, settings)))
        page = client.get("calls?limit=500").json()
        call, day = page["data"][-1], date.fromtimestamp(time.time() - DAYS / 2 * 86_400)
        read = [
            *("calls", f"calls?after={call['id']}", f"calls/{call['id']}", f"calls?since={day}&until={day}"),
            *("calls?q=the", "calls?q=a", "calls?q=parking+cost", "calls?q=zebra", "calls?caller=5550000042"),
            *("calls?has=unanswered", "calls?has=handoff&transport=sip&q=day", "calls?ending=lost"),
            *("calls/export?caller=5550000042", "unanswered", "messages", "messages?done=false"),
            *("overview", "overview?days=366"),
        ]
        requests = {f"GET {route}": [("GET", route)] * REPEATS for route in read}
        callers = [each["caller"].lstrip("+") for each in page["data"][REPEATS : 2 * REPEATS]]
        requests["DELETE a call"] = [("DELETE", f"calls/{each['id']}") for each in page["data"][:REPEATS]]
        requests["DELETE a caller"] = [("DELETE", f"calls?caller={each}") for each in callers]
        rows = []
        for name, each in requests.items():
            times = [_timed(client, *request) for request in each]
            rows.append({"request": name, "n": len(times), **spread(times), "most_ms": round(max(times))})
        turns = client.get("overview?days=366").json()["total"]["questions"]
        size = {
            "calls": page["total"],
            "questions": turns,
            "groups": client.get("unanswered").json()["total"],
        }
    return {"log": [{"database": "PostgreSQL" if postgres else "SQLite", **size}], "routes": rows}


def _timed(client: httpx2.Client, method: str, route: str) -> float:
    started = time.perf_counter()
    client.request(method, route).raise_for_status()
    return 1000 * (time.perf_counter() - started)


@contextmanager
def _served(agent: Agent) -> Iterator[httpx2.Client]:
    """The log's routes alone, so that no speech model is loaded."""
    app = guarded_app(agent.settings.server.updated({"log_requests": False}), SharedState())
    app.include_router(call_log_routes(agent))
    assert agent.call_log
    with agent.call_log, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            address = f"http://127.0.0.1:{listener.getsockname()[1]}/v1/"
            with httpx2.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def _fill(settings: Settings, count: int) -> None:
    """Calls are saved as real ones are. Their groups are drawn by chance, a few of them large."""
    log, rng, now = CallLog(settings), random.Random(0), time.time()
    asked = [each.text for each in handbook_questions()]
    said = [
        each for page in sorted(HANDBOOK.glob("*.md")) for each in split_sentences(page.read_text("utf-8"))
    ]
    for first in progress(range(0, count, AT_ONCE), "Filling"):
        times = (now - (1 - at / count) * DAYS * 86_400 for at in range(first, min(first + AT_ONCE, count)))
        with log.database.writing() as connection:
            changes.save(connection, [_record(rng, at, asked, said) for at in times], log.settings)
    with log.database.writing() as connection:
        missed = connection.execute(select(misses.c.call_id, misses.c.number)).all()
        vectors = np.random.default_rng(0).normal(0, 384**-0.5, (len(missed) // MISSES_A_GROUP + 1, 384))
        groups = [
            {"embedder": settings.models.embedder, "vector": each.astype("<f4").tobytes()} for each in vectors
        ]
        connection.execute(question_groups.insert(), groups)
        is_it = (misses.c.call_id == bindparam("call")) & (misses.c.number == bindparam("turn"))
        rows = [
            {"call": call, "turn": turn, "group_id": int(len(groups) ** rng.random())}
            for call, turn in missed
        ]
        connection.execute(misses.update().where(is_it), rows)
        if not log.database.file:
            connection.exec_driver_sql("ANALYZE")  # As PostgreSQL would have by itself, over those days.


def _record(rng: random.Random, at: float, asked: list[str], said: list[str]) -> Json:
    number, handoff = f"+1555{rng.randrange(30_000):07}", "asked" if rng.random() < 0.05 else None
    transport, ending = rng.choice(["sip", "twilio", "widget"]), rng.choice(["closed", "goodbye"])
    call = CallEntry(
        new_id("call"), at, str(date.fromtimestamp(at)), transport, number, at + 60, ending, handoff
    )
    stages = [
        {"name": name, "start_ms": 10.0, "end_ms": 99.0} for name in ("hear", "rank", "worker", "voice")
    ]
    turns = []
    for turn, outcome in enumerate(rng.choices([*OUTCOMES], [*OUTCOMES.values()], k=rng.randint(1, 5)), 1):
        entry = TurnEntry(turn, at + turn, rng.choice(asked), "speech", reply := rng.choice(said), outcome)
        entry.sources = [{"file": "page.md", "heading": "", "page": None, "text": " ".join([reply] * 3)}]
        entry.stages, entry.first_audio_ms = stages, rng.lognormvariate(6.1, 0.4)
        turns.append(vars(entry))
    left = [vars(MessageEntry(new_id("msg"), at, "A caller", number, rng.choice(asked)))] * (
        rng.random() < 0.1
    )
    return {"revision": 1, "at": at, "call": vars(call), "turns": turns, "messages": left, "clips": []}
