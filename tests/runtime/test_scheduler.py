import threading
import time

import numpy as np
import pytest
from waiting import all_waiting

from halfbeat.errors import OutOfMemoryError
from halfbeat.runtime import scheduler
from halfbeat.runtime.graphs import Graph
from halfbeat.runtime.network import Network
from halfbeat.runtime.scheduler import Batchable, Cancelled, Job, Priority

PATIENCE = 30


def run_in_thread(job, work):
    thread = threading.Thread(target=scheduler.in_turn, args=(job, work))
    thread.start()
    return thread


def until(condition):
    pause = threading.Event()
    for _ in range(PATIENCE * 1000):
        if condition():
            return
        pause.wait(0.001)
    pytest.fail("the condition never held")


def test_waiting_passes_run_by_priority_then_seniority():
    order, release = [], threading.Event()
    threads = [run_in_thread(Job(Priority.AUDIO), lambda _: release.wait(PATIENCE))]
    until(lambda: scheduler._queue._running)
    jobs = {
        "speculation": Job(Priority.SPECULATION),
        "reply": Job(Priority.REPLY),
        "promoted": (promoted := Job(Priority.BACKGROUND)),
        "audio": Job(Priority.AUDIO),
    }
    for name, job in jobs.items():
        threads.append(run_in_thread(job, lambda _, name=name: order.append(name)))
        until(lambda: len(scheduler._queue._waiting) == len(threads) - 1)
    promoted.promote(Priority.REPLY)
    release.set()
    for thread in threads:
        thread.join()
    assert order == ["audio", "reply", "promoted", "speculation"]


def test_audio_pushes_a_running_pass_aside_and_it_starts_again():
    order = []

    def speculate(options):
        order.append("speculation")
        if len(order) == 1:
            until(lambda: options.terminate)
            raise RuntimeError("terminated")

    thread = run_in_thread(Job(Priority.SPECULATION), speculate)
    until(lambda: order)
    scheduler.in_turn(Job(Priority.AUDIO), lambda _: order.append("audio"))
    thread.join()
    assert order == ["speculation", "audio", "speculation"]


def test_a_cancelled_graph_stops_between_layers():
    graph = Graph()
    hidden = x = graph.input("x", 2)
    for _ in range(2_000):
        hidden = graph.op("Tanh", graph.op("MatMul", hidden, x))
    network, job = Network(graph.finish(hidden).SerializeToString()), Job()
    canceller = threading.Thread(target=lambda: (until(lambda: scheduler._queue._running), job.cancel()))
    canceller.start()
    with pytest.raises(Cancelled):  # A pass that ran to its end would return its result.
        network.run(job, {"x": np.eye(1024, dtype=np.float32)})
    canceller.join()
    assert network.run(Job(), {"x": np.zeros((2, 2), np.float32)})[0].tolist() == [[0, 0], [0, 0]]


def speech_with(seconds_left):
    job = Job(Priority.AUDIO)
    job.runs_out_at = time.monotonic() + seconds_left
    return job


def test_speech_goes_first_only_as_it_runs_dry():
    jobs = {
        "request": Job(Priority.REQUEST),
        "well ahead": speech_with(1_000),
        "speculation": Job(Priority.SPECULATION),
        "reply": Job(Priority.REPLY),
        "first chunk": Job(Priority.AUDIO),
        "dry": speech_with(0),
        "long dry": speech_with(-1),
    }
    order = []
    with all_waiting(len(jobs)) as pool:
        for name, job in jobs.items():
            pool.submit(scheduler.in_turn, job, lambda _, name=name: order.append(name))
    assert order == list(jobs)[::-1]


def test_alike_work_shares_a_pass_and_a_bad_item_fails_alone():
    batches = []

    def halves(numbers, _):
        batches.append(sorted(numbers))
        return [10 / number for number in numbers]

    work = [("odd", 1), ("odd", 5), ("even", 0), ("even", 2)]
    with all_waiting(4) as pool:
        results = [
            pool.submit(scheduler.in_batch, Job(), Batchable(kind, 0.5, n), halves) for kind, n in work
        ]
    assert sorted(batches) == [[0], [0, 2], [1, 5], [2]]
    assert [result.exception() is None and result.result() for result in results] == [10, 2, False, 5]


def test_running_out_of_memory_is_an_error_that_leaves_the_queue_working():
    graph = Graph()
    network = Network(
        graph.finish(graph.op("ConstantOfShape", graph.input("n", 1, np.int64))).SerializeToString()
    )
    with pytest.raises(OutOfMemoryError, match="not enough memory"):
        network.run(Job(), {"n": np.array([2**50])})
    assert network.run(Job(), {"n": np.array([2])})[0].tolist() == [0, 0]
