"""`bench log delay`: what logging adds to a spoken turn."""

import math
import tempfile
import threading
import time
from typing import Any

import numpy as np

from halfbeat.agent.agent import Agent
from halfbeat.call import events
from halfbeat.lab.bench.load.callers import Recording, recordings
from halfbeat.lab.bench.measures import Report, first_audible, progress, spread
from halfbeat.settings import Settings
from halfbeat.transports.recording import in_real_time

PATIENCE_SECONDS = 20


def bench_delay(pairs: int) -> Report:
    """Each question is asked in real time, with the log and without it, in alternating order.

    A turn's own noise is far larger than the log's share, so the time inside the recorder is also taken.
    """
    with tempfile.TemporaryDirectory() as folder:
        agent = Agent(settings={"call_log": {"url": f"sqlite:///{folder}/calls.db"}})
        agent.warm()
        assert agent.call_log
        sides = {"off": agent.settings.updated({"call_log": {"record": False}}), "on": agent.settings}
        turns: dict[str, list[tuple[float, float, float]]] = {"off": [], "on": []}
        with agent.call_log:
            for number, recording in enumerate(progress(recordings(pairs, seed=0), "Asking")):
                for side in sorted(sides, reverse=number % 2 == 0):
                    turns[side].append(_turn(agent, sides[side], recording))
    off, (on, before_sound, at_end) = [each[0] for each in turns["off"]], zip(*turns["on"], strict=True)
    measures: dict[str, Any] = {
        "voice-to-voice, log off": off,
        "voice-to-voice, log on": on,
        "on less off, by question": np.subtract(on, off).tolist(),
        "in the recorder, from the last word to the first sound": before_sound,
        "in the recorder, as the reply ends": at_end,
    }
    return {"delay": [{"measure": name, "n": pairs, **spread(each)} for name, each in measures.items()]}


def _turn(agent: Agent, settings: Settings, recording: Recording) -> tuple[float, float, float]:
    """Voice-to-voice, and the recorder's time within it and at the reply's end, in milliseconds."""
    sounded_at, ended = math.inf, threading.Event()
    noted: list[tuple[events.Event, float, float]] = []

    def on_event(event: events.Event) -> None:
        nonlocal sounded_at
        if isinstance(event, events.ReplyAudio) and (at := first_audible(event.chunk.samples)) is not None:
            sounded_at = min(sounded_at, time.monotonic() + at / event.chunk.sample_rate)
            conversation.cancel()
        elif isinstance(event, events.ReplyEnded) and event.ending != "interrupted":
            ended.set()

    with agent.converse(on_event, settings) as conversation:
        if recorder := getattr(conversation, "recorder", None):
            note = recorder.note

            def timed(event: events.Event) -> None:
                began = time.monotonic()
                note(event)
                noted.append((event, began, 1000 * (time.monotonic() - began)))

            recorder.note = timed
        finished_at = (started := time.monotonic()) + recording.speech_seconds
        for piece in in_real_time(recording.audio, started):
            if ended.is_set() or time.monotonic() > finished_at + PATIENCE_SECONDS:
                break
            conversation.hear(piece, recording.audio.rate)
    at_end = [ms for event, _, ms in noted if isinstance(event, events.ReplyEnded)][-1:]
    within = sum(ms for event, at, ms in noted if finished_at <= at <= sounded_at and [ms] != at_end)
    return 1000 * (sounded_at - finished_at), within, sum(at_end)
