"""`bench log kills` and `outage`: whether each turn that a client saw end is in the log afterwards."""

import itertools
import multiprocessing
import os
import queue
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from halfbeat.agent.agent import Agent
from halfbeat.call import events
from halfbeat.call_log.log import CallLog
from halfbeat.dialogue.options import SessionOptions
from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.lab.bench.call_log.postgres import running_postgres
from halfbeat.lab.bench.measures import Report, progress, spread
from halfbeat.lab.bench.phone import dial
from halfbeat.lab.bench.server_process import running_server
from halfbeat.models.interface import Message
from halfbeat.settings import Settings

Turn = tuple[str, str]  # What was asked and what was said.
PATIENCE_SECONDS, MARGIN_SECONDS = 60, 10
TURNS_A_CALL = 3


def bench_kills(count: int) -> Report:
    """Each process is forked from one that has the models, opens the log, and is killed in a typed call.

    Half die at a random moment. The others die at the worst one, just as the client learns of a turn's end.
    """
    os.environ["HALFBEAT_THREADS"] = "1"  # A fork has none of its parent's pools.
    finished: list[Turn] = []
    with tempfile.TemporaryDirectory() as folder:
        agent = Agent(settings={"call_log": {"url": f"sqlite:///{folder}/calls.db"}})
        agent.converse(lambda _: None, agent.settings.updated({"call_log": {"record": False}})).close()
        with CallLog(agent.settings).database.reading():  # So that no child has the libraries to import.
            assert agent.live_index
            agent.live_index.stop()
        for number in progress(range(count), "Killing"):
            receiving, sending = multiprocessing.Pipe(duplex=False)
            child = multiprocessing.get_context("fork").Process(target=_call, args=(agent, sending, number))
            child.start()
            sending.close()
            with suppress(EOFError):
                while True:
                    finished.append(receiving.recv())
            child.join()
            assert child.exitcode == -signal.SIGKILL
        with (log := CallLog(agent.settings)).database.reading() as connection:
            integrity = connection.exec_driver_sql("PRAGMA integrity_check").scalar()
        return {"kills": [{"kills": count, **_compared(finished, log), "database": integrity}]}


def _call(agent: Agent, client: Connection, seed: int) -> None:
    rng, replies = random.Random(seed), queue.SimpleQueue[str]()
    asked, last = [each.text for each in rng.sample(handbook_questions(), 20)], rng.randrange(TURNS_A_CALL)

    def die() -> None:
        os.kill(os.getpid(), signal.SIGKILL)

    def on_event(event: events.Event) -> None:
        if isinstance(event, events.ReplyEnded):
            client.send((asked[number], event.text))
            if number == last and seed % 2:
                die()
            elif number == last:  # While the turn is being saved, or later.
                threading.Timer(rng.uniform(0, rng.choice([0.03, 0.5])), die).start()
            replies.put(event.text)

    conversation = agent.converse(on_event)
    for number in range(len(asked)):
        conversation.add(Message("user", asked[number]))
        conversation.respond(SessionOptions(agent.settings, spoken=False))
        replies.get(timeout=PATIENCE_SECONDS)
    die()


def bench_outage(seconds: int) -> Report:
    """Two servers share a PostgreSQL. A caller on each types and is answered aloud, call after call."""
    with ExitStack() as stack:
        folder, postgres = (
            stack.enter_context(tempfile.TemporaryDirectory()),
            stack.enter_context(running_postgres()),
        )
        servers = []
        for name in "ab":
            text = f'server.max_calls = 4\ncall_log = {{url = "{postgres.url}", spool = "spool-{name}"}}'
            (config := Path(folder) / f"{name}.toml").write_text(text, "utf-8")
            servers.append(stack.enter_context(running_server(["--config", str(config)])))
        stopped_at = time.monotonic() + MARGIN_SECONDS
        with ThreadPoolExecutor() as pool:
            until = stopped_at + seconds + MARGIN_SECONDS
            callers = [pool.submit(_calls, each.address, until, seed) for seed, each in enumerate(servers)]
            time.sleep(MARGIN_SECONDS)
            postgres.stop()
            time.sleep(seconds)
            waiting = sum(each.metric("halfbeat_call_log_waiting") for each in servers)
            postgres.start()
            turns = [turn for caller in callers for turn in caller.result()]
        time.sleep(2)
        # With a spool of its own, so that it sees only what the servers have saved.
        log = CallLog(Settings().updated({"call_log": {"url": postgres.url, "spool": f"{folder}/none"}}))
        summary = _compared([turn for turn, _, _ in turns], log) | {
            "failed replies": sum(not said for (_, said), _, _ in turns),
            "records that waited": round(waiting),
            "servers that warned": sum("Calls go on" in str(each.logs) for each in servers),
        }
    waits = {"running": list[float](), "stopped": list[float]()}
    for _, at, ms in turns:
        waits["stopped" if stopped_at <= at < stopped_at + seconds else "running"].append(ms)
    rows = [{"database": name, "n": len(each), **spread(each)} for name, each in waits.items() if each]
    return {"outage": [{"seconds": seconds, **summary}], "first_audio": rows}


def _calls(address: str, until: float, seed: int) -> list[tuple[Turn, float, float]]:
    """Each turn, when it was asked, and the milliseconds to its first audio. A failed one said nothing."""
    asked, turns = itertools.cycle(random.Random(seed).sample(handbook_questions(), 40)), []
    while time.monotonic() < until:
        with dial(address) as phone:
            for question in itertools.islice(asked, TURNS_A_CALL):
                at, said, sounded_at = time.monotonic(), "", float("inf")
                phone.write(question.text)
                while (arrival := phone.receive(at + PATIENCE_SECONDS)) and arrival.kind != "error":
                    sounded_at = min(sounded_at, arrival.at) if arrival.audible else sounded_at
                    if arrival.kind == "response.done":
                        if (response := arrival.event["response"])["status"] == "completed":
                            said = response["output"][0]["content"][0]["transcript"]
                        break
                turns.append(((question.text, said), at, 1000 * (sounded_at - at)))
    return turns


def _compared(finished: list[Turn], log: CallLog) -> Report:
    kept = Counter((turn["heard"], turn["said"]) for call in log.whole_calls() for turn in call["data"])
    return {
        "finished turns": len(finished),
        "logged": kept.total(),
        "lost": (Counter(finished) - kept).total(),
    }
