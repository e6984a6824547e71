"""Waiting for another thread or process."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from halfbeat.runtime import scheduler


def eventually(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not condition() and time.monotonic() < give_up:
        time.sleep(0.05)
    return condition()


@contextmanager
def all_waiting(count):
    """Holds the cores until so many passes have queued behind it."""
    holding = threading.Event()

    def hold(_):
        holding.set()
        eventually(lambda: len(scheduler.waiting_jobs()) >= count)

    with ThreadPoolExecutor(count + 1) as pool:
        pool.submit(scheduler.in_turn, scheduler.Job(scheduler.Priority.AUDIO), hold)
        holding.wait()
        yield pool
