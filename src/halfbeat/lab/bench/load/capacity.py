"""How many calls and speech streams a server carries within a budget, and what happens past that."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.load.callers import Caller, converse_together, recordings
from halfbeat.lab.bench.load.listeners import StreamResult, listen, listen_together, texts
from halfbeat.lab.bench.measures import Report, spread
from halfbeat.lab.bench.server_process import ServerProcess, running_server
from halfbeat.settings import Settings

STEPS = 1, 2, 4, 6, 8, 12, 16, 20, 24, 32, 48, 64
_WORDS_A_SECOND = 2.5
_ANY_NUMBER = {"max_calls": 1_000, "max_speech_streams": 1_000}


@contextmanager
def serving(
    settings: Settings, limits: Mapping[str, Any], *arguments: str, batching: bool = True
) -> Iterator[ServerProcess]:
    """With the local models alone, so that nothing is paid for."""
    remote = dict.fromkeys(["model", "endpoints", "checkpoints", "mcp", "webhooks"])
    local = settings.updated(remote | {"server": limits})
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "settings.json")).write_text(json.dumps(local.model_dump(mode="json")))
        variables = {"HALFBEAT_BATCHING": str(int(batching))}
        with running_server(["--config", str(config), *arguments], variables) as server:
            yield server


def call_figures(callers: Sequence[Caller]) -> Report:
    delays = [ms for caller in callers for ms in caller.delays_ms]
    counts = ("right", "cut_ins", "underruns", "errors")
    return {"turns": len(delays), **spread(delays)} | {
        name: sum(getattr(each, name) for each in callers) for name in counts
    }


def _speech_figures(heard: Sequence[StreamResult], seconds: float) -> Report:
    played = [each for each in heard if each.status == 200]
    first = {f"first_{name}": ms for name, ms in spread([each.first_ms for each in played]).items()}
    speed = round(sum(each.seconds for each in played) / seconds, 1)
    return first | {"underruns": sum(each.underruns for each in played), "times_real_time": speed}


def _ramp(
    counts: Sequence[int], measure: Callable[[int], Report], holds: Callable[[Report], bool]
) -> tuple[list[Report], int]:
    """Rows up to the first count that fails, and the last that held."""
    rows, most = [], 0
    for count in counts:
        rows.append({"at_once": count, **measure(count)})
        if not holds(rows[-1]):
            break
        most = count
    return rows, most


def bench_calls(settings: Settings, counts: Sequence[int], seconds: float, budget_ms: float) -> Report:
    asked = recordings(24, 0)
    with serving(settings, _ANY_NUMBER) as server:
        rows, most = _ramp(
            counts or STEPS[1:],
            lambda count: call_figures(converse_together(server.address, asked, count, seconds)),
            lambda row: (
                row["p95_ms"] is not None
                and row["p95_ms"] <= budget_ms
                and not (row["underruns"] or row["errors"])
            ),
        )
    return {"machine": machine(), "calls": rows, "capacity": [{"budget_ms": budget_ms, "max_calls": most}]}


def bench_streams(settings: Settings, counts: Sequence[int], seconds: float, batching: bool) -> Report:
    def measure(count: int) -> Report:
        said, started = texts(count, min(int(seconds * _WORDS_A_SECOND), 500)), time.monotonic()
        return _speech_figures(listen_together(server.address, said), time.monotonic() - started)

    def holds(row: Report) -> bool:
        # A stream that starts only once others have ended is not among them.
        return not row["underruns"] and row["first_p95_ms"] < 2_000

    with serving(settings, _ANY_NUMBER, batching=batching) as server:
        rows, most = _ramp(counts or STEPS[2:], measure, holds)
    return {"machine": machine(), "speech": rows, "capacity": [{"max_speech_streams": most}]}


def bench_overload(settings: Settings, seconds: float) -> Report:
    """Three times as many as the server admits."""
    asked = recordings(24, 0)
    with serving(settings, {}) as server:
        calls, streams = (
            int(server.metric("halfbeat_capacity", kind=kind)) for kind in ("calls", "speech_streams")
        )
        callers = converse_together(server.address, asked, 3 * calls, seconds)
        listen(server.address, "Ready.")
        heard = listen_together(server.address, texts(3 * streams, min(int(seconds * _WORDS_A_SECOND), 500)))
    refusals = {
        "calls": [ms for caller in callers for ms in caller.refused_ms],
        "speech": [each.first_ms for each in heard if each.status == 429],
    }
    rows = [
        {"kind": kind, "tried": len(tried), "refused": len(refusals[kind])}
        | {"slowest_refusal_ms": round(max(refusals[kind], default=0), 1)}
        | {"underruns": sum(each.underruns for each in tried)}
        for kind, tried in (("calls", callers), ("speech", heard))
    ]
    return {"machine": machine(), "overload": rows, "admitted_calls": [call_figures(callers)]}
