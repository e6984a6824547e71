import threading

import numpy as np
import pytest

from halfbeat import compute
from halfbeat.compute import Cancelled, Job, Network, Priority
from halfbeat.graphs import Graph

PATIENCE = 30


def run_in_thread(job, work):
    thread = threading.Thread(target=compute._queue.run, args=(job, work))
    thread.start()
    return thread


def until(condition):
    pause = threading.Event()
    for _ in range(PATIENCE * 1000):
        if condition():
            return
        pause.wait(0.001)
    pytest.fail("the condition never held")


def test_waiting_passes_run_by_priority_then_arrival():
    order, release = [], threading.Event()
    threads = [run_in_thread(Job(Priority.AUDIO), lambda _: release.wait(PATIENCE))]
    until(lambda: compute._queue._running)
    promoted = Job(Priority.BACKGROUND)
    jobs = {
        "speculation": Job(Priority.SPECULATION),
        "reply": Job(Priority.REPLY),
        "promoted": promoted,
        "audio": Job(Priority.AUDIO),
    }
    for name, job in jobs.items():
        threads.append(run_in_thread(job, lambda _, name=name: order.append(name)))
        until(lambda: len(compute._queue._waiting) == len(threads) - 1)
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
    compute._queue.run(Job(Priority.AUDIO), lambda _: order.append("audio"))
    thread.join()
    assert order == ["speculation", "audio", "speculation"]


def test_a_cancelled_graph_stops_between_layers():
    graph = Graph()
    hidden = x = graph.input("x", 2)
    for _ in range(2_000):
        hidden = graph.op("Tanh", graph.op("MatMul", hidden, x))
    network, job = Network(graph.finish(hidden).SerializeToString()), Job()
    canceller = threading.Thread(target=lambda: (until(lambda: compute._queue._running), job.cancel()))
    canceller.start()
    with pytest.raises(Cancelled):  # A pass that ran to its end would return its result.
        network.run(job, {"x": np.eye(1024, dtype=np.float32)})
    canceller.join()
    assert network.run(Job(), {"x": np.zeros((2, 2), np.float32)})[0].tolist() == [[0, 0], [0, 0]]
