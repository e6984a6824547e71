"""A long run of calls that are cut off at random, with the server's memory watched."""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.load.callers import call_and_vanish, recordings
from halfbeat.lab.bench.load.capacity import serving
from halfbeat.lab.bench.measures import Report
from halfbeat.settings import Settings

STRETCHES = 6  # The first is the warm-up.


def bench_soak(settings: Settings, count: int, seconds: float) -> Report:
    """Memory is each stretch's median, since every call in progress holds some of its own."""
    asked, levels = recordings(40, 0, small_talk=True), []
    with serving(settings, {"max_calls": 2 * count}) as server, ThreadPoolExecutor(count) as pool:
        started = time.monotonic()
        runs = [
            pool.submit(call_and_vanish, server.address, asked, started + seconds, random.Random(at))
            for at in range(count)
        ]
        for stretch in range(1, STRETCHES + 1):
            sizes = [server.resident_mb() or 0]
            while time.monotonic() < started + seconds * stretch / STRETCHES:
                time.sleep(1)
                sizes.append(server.resident_mb() or 0)
            levels.append(round(statistics.median(sizes)))
        callers = [run.result() for run in runs]
    row = {
        "calls": sum(caller.calls for caller in callers),
        "replies": sum(len(caller.delays_ms) for caller in callers),
        "errors": sum(caller.errors for caller in callers)
        + sum(line["level"] == "error" for line in server.logs),
        "resident_mb": levels if all(levels) else None,
        "most_growth": round(max(levels[1:]) / levels[1] - 1, 3) if all(levels) else None,
    }
    return {"machine": machine(), "soak": [row]}
