"""The one owner of threads and precision. Every model pass takes its turn here, by priority."""

import contextvars
import itertools
import os
import re
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import onnxruntime

from halfbeat.errors import OutOfMemoryError
from halfbeat.runtime.cores import usable_cores

T = TypeVar("T")
Item = TypeVar("Item")
MOST_DEFAULT_THREADS = 8  # The passes are small: more threads only wait for each other.
MOST_PREEMPTIONS = 2  # After so many a pass runs to its end, so that confirmed work never starves.

# As ONNX Runtime and torch word it.
_NO_MEMORY = re.compile(r"(?i)out of memory|bad.alloc|(?:failed to|can't|cannot) allocate")


class Priority(IntEnum):
    AUDIO = 0
    REPLY = 1
    SPECULATION = 2
    REQUEST = 3  # Text over HTTP, which must not slow a call.
    DRAFT = 4  # A transcript of speech that is still going on.
    BACKGROUND = 5


_UNCONFIRMED = Priority.SPECULATION, Priority.DRAFT, Priority.BACKGROUND
# Where speech that has begun ranks among the priorities, by how much its listener has left.
URGENT_SECONDS, LOW_SECONDS = 0.15, 0.6
_URGENT, _LOW, _AHEAD = -2, -1, 2.5
_LONG_JOB_PENALTY = 1.5
_RANKING_SECONDS, _BETWEEN_PASSES_SECONDS = 0.05, 0.002


class Cancelled(Exception):
    """The job's result is no longer wanted."""


@cache
def thread_count() -> int:
    return int(os.environ.get("HALFBEAT_THREADS") or min(usable_cores(), MOST_DEFAULT_THREADS))


@cache
def processor() -> dict[str, str]:
    """The first processor's entry in /proc/cpuinfo; empty on systems without one."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text("utf-8").split("\n\n")[0].splitlines() if info.exists() else []
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def processor_flags() -> set[str]:
    return set(processor().get("flags", "").split())


def weight_limit() -> int:
    """The largest int8 weight. Without VNNI, x86 sums pairs of products in 16 bits, which 127 overflows."""
    return 127 if {"avx512_vnni", "avx_vnni"} & processor_flags() else 63


def start_thread(name: str, work: Callable[[], object]) -> None:
    """It keeps its starter's context, so that its logs have the request's id."""
    threading.Thread(target=contextvars.copy_context().run, args=(work,), name=f"halfbeat-{name}").start()


@contextmanager
def memory_checked() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (isinstance(error, MemoryError) or _NO_MEMORY.search(str(error))):
            raise
        raise OutOfMemoryError(
            "There is not enough memory for this. Send less, or use a smaller model or a lower precision."
        ) from None


class Job:
    """A piece of work, made of passes, that can be promoted or cancelled from any thread."""

    def __init__(self, priority: Priority = Priority.REPLY) -> None:
        self.priority = priority
        self.cancelled, self._begun = False, time.monotonic()
        self.seconds = 0.0  # For which its passes have had the cores.
        # For speech that has begun: when its listener will have heard it all.
        self.runs_out_at: float | None = None

    def cancel(self) -> None:
        self.cancelled = True
        _queue.reconsider()

    def promote(self, priority: Priority) -> None:
        self.priority = min(self.priority, priority)
        _queue.reconsider()

    def demote(self, priority: Priority) -> None:
        self.priority = max(self.priority, priority)
        _queue.reconsider()

    def rank(self) -> tuple[float, float]:
        """The least goes first. Speech is urgent only as it is about to run out, and then by its deadline."""
        if self.priority is not Priority.AUDIO or self.runs_out_at is None:
            # Among equals, turns finish one by one rather than all late. A long job falls behind newer ones.
            return self.priority, self._begun + _LONG_JOB_PENALTY * self.seconds
        left = self.runs_out_at - time.monotonic()
        return _URGENT if left < URGENT_SECONDS else _LOW if left < LOW_SECONDS else _AHEAD, self.runs_out_at


@dataclass(frozen=True)
class Batchable(Generic[Item]):
    """Work that can share a pass with others of its `kind`, as long as their shares add up to 1 at most."""

    kind: Hashable
    share: float
    item: Item


class _Pass:
    _arrivals = itertools.count()

    def __init__(self, job: Job, work: Batchable[Any]) -> None:
        self.job, self.work, self.arrival = job, work, next(self._arrivals)
        self.preemptions, self.abandoned = 0, False
        self.alone = work.share >= 1 or os.environ.get("HALFBEAT_BATCHING") == "0"
        self.results: list[Any] = []
        self.woken = threading.Event()
        # Setting `terminate` stops a running graph at its next operator.
        self.options = onnxruntime.RunOptions()
        self.options.log_severity_level = 4

    def rank(self) -> tuple[float, float, int]:
        return *self.job.rank(), self.arrival

    def yields_to(self, other: "_Pass") -> bool:
        own, theirs = self.job.rank()[0], other.job.rank()[0]
        patient = self.job.priority in _UNCONFIRMED or self.preemptions < MOST_PREEMPTIONS
        both_speak = self.job.priority is other.job.priority is Priority.AUDIO
        return patient and theirs < own and (theirs == _URGENT or not both_speak)


class _Queue:
    """Runs one pass or batch at a time. A more urgent pass stops it, and it starts again later."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: list[_Pass] = []
        self._running: list[_Pass] = []  # The first one's thread does the work of all.
        self._last: tuple[Job, float] | None = None

    def reconsider(self) -> None:
        with self._lock:
            for each in [each for each in self._waiting if each.job.cancelled]:
                self._waiting.remove(each)
                each.woken.set()
            if self._running:
                first, unwanted = self._running[0], all(each.job.cancelled for each in self._running)
                if unwanted or any(map(first.yields_to, self._waiting)):
                    first.options.terminate = True
                    first.woken.set()
            elif self._waiting:
                first, *others = sorted(self._waiting, key=_Pass.rank)
                self._running = [first]
                for each in others if not first.alone else ():
                    fits = sum(one.work.share for one in (*self._running, each)) <= 1
                    if fits and not each.alone and each.work.kind == first.work.kind:
                        self._running.append(each)
                self._waiting = [each for each in self._waiting if each not in self._running]
                first.options.terminate = False
                first.woken.set()

    def waiting(self) -> list[Job]:
        with self._lock:
            return [each.job for each in self._waiting]

    def run(self, job: Job, work: Batchable[Item], together: Callable[[list[Item], Any], Sequence[T]]) -> T:
        this = _Pass(job, work)
        try:
            with self._lock:
                self._waiting.append(this)
            while not this.results:
                with self._lock:
                    self.reconsider()
                    this.woken.clear()
                    leads = self._running[:1] == [this]
                    if job.cancelled and not leads:
                        raise Cancelled
                if leads:
                    self._lead(this, together)
                elif not this.results:
                    this.woken.wait(None if job.runs_out_at is None else _RANKING_SECONDS)
            return cast(T, this.results[0])
        except BaseException:
            with self._lock:
                this.abandoned, self._waiting = True, [each for each in self._waiting if each is not this]
                if self._running[:1] == [this]:
                    self._release()
            raise

    def _lead(self, this: _Pass, together: Callable[[list[Any], Any], Sequence[Any]]) -> None:
        batch = self._running
        # A more urgent job is between two of its passes for a moment. To start now would only hold it up.
        if self._last and self._last[0].rank() < this.job.rank() and not this.options.terminate:
            this.woken.wait(max(self._last[1] + _BETWEEN_PASSES_SECONDS - time.monotonic(), 0))
        with self._lock:
            overtaken = any(each.job.rank() < this.job.rank() for each in self._waiting)
            if overtaken or this.options.terminate:
                return self._release()
        started = time.monotonic()
        try:
            with memory_checked():
                results = together([each.work.item for each in batch], this.options)
            for each, result in zip(batch, results, strict=True):
                each.results.append(result)
        except Exception:
            if not this.options.terminate and len(batch) == 1:
                raise
            for each in batch:  # One caller's bad input must not fail the others.
                each.preemptions, each.alone = each.preemptions + 1, each.alone or not this.options.terminate
        finally:
            for each in batch:
                each.job.seconds += (time.monotonic() - started) / len(batch)
        with self._lock:
            self._last = (this.job, time.monotonic()) if this.results else None
            return self._release()

    def _release(self) -> None:
        batch, self._running = self._running, []
        self._waiting += [each for each in batch if not (each.results or each.abandoned)]
        for each in batch:
            each.woken.set()
        self.reconsider()


_queue = _Queue()
waiting_jobs, in_batch = _queue.waiting, _queue.run


def in_turn(job: Job, work: Callable[[Any], T]) -> T:
    """`work` is given ONNX Runtime's options for the pass, and should stop once they say `terminate`."""
    return _queue.run(job, Batchable(None, 1, None), lambda _, options: [work(options)])


def pressure() -> int:
    """How many passes that someone is listening for have to wait, beyond the one that a single call has."""
    return max(sum(job.rank()[0] <= Priority.REPLY for job in _queue.waiting()) - 1, 0)
