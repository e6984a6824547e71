"""Interrupts a booking at a random stage, and checks that it is made once and that its result is told."""

import queue
import random
import threading
import time
from collections import Counter
from collections.abc import Mapping

import numpy as np

from halfbeat.agent.agent import Agent
from halfbeat.call import events
from halfbeat.lab.bench.measures import Report, progress
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.models.interface import Message
from halfbeat.settings import Settings
from halfbeat.speech.audio import Audio

STAGES = ("thinking", "reading back", "agreed", "running", "returned", "telling")
WAYS = ("words", "question", "murmur", "cancel", "truncate")
OUTCOMES = ("fine", "ran_twice", "result_lost", "hung")
SOUNDS = {
    "yes": "Yes, please.",
    "words": "Wait, hold on.",
    "question": "Can you repeat that?",
    "murmur": "Uh huh.",
}
REQUEST, RESULT = "Book a table for 4 people.", "Table nine."
PATIENCE_SECONDS, SETTLE_SECONDS, LONGEST_DELAY_SECONDS = 60, 0.25, 0.12
MOST_TURNS = 8
# Replies are paced, so a quick voice is what makes a trial short.
_QUICK = {"generation_params": {"speed": 4, "denoising_steps": 1}}


def bench_interruptions(count: int, settings: Settings, caller: str, seed: int) -> Report:
    piper, draw = StockPiper(caller, seed), random.Random(seed)
    trials: list[_InterruptedBooking] = []
    sounds = {name: piper.audio(text) for name, text in SOUNDS.items()}

    def book_table(people: int) -> str:
        """Book a table."""
        return trials[-1].book()

    agent = Agent(None, settings.updated(_QUICK), tools=[book_table])
    outcomes: dict[str, Counter[str]] = {stage: Counter() for stage in STAGES}
    details = []
    for number in progress(range(count), "Interrupting"):
        stage, way, delay = (
            STAGES[number % len(STAGES)],
            draw.choice(WAYS),
            draw.random() * LONGEST_DELAY_SECONDS,
        )
        trials[:] = [trial := _InterruptedBooking(agent, sounds, stage, way, delay)]
        outcomes[stage][outcome := trial.run()] += 1
        details.append(
            {"stage": stage, "way": way, "delay": delay, "outcome": outcome, "said": trial.said("")}
        )
    rows = [
        {"stage": stage, "n": counts.total(), **{outcome: counts[outcome] for outcome in OUTCOMES}}
        for stage, counts in outcomes.items()
    ]
    return {"interruptions": rows, "details": details}


class _InterruptedBooking:
    """A caller who wants one booking, cuts in once, and asks again until they have heard the result."""

    def __init__(self, agent: Agent, sounds: Mapping[str, Audio], stage: str, way: str, delay: float) -> None:
        self._sounds, self._stage = sounds, stage
        self._events: queue.SimpleQueue[events.Event] = queue.SimpleQueue()
        self._reached, self._interrupted = threading.Event(), threading.Event()
        self._interrupter = threading.Thread(target=self._interrupt, args=(way, delay), daemon=True)
        self._bookings = self._open_replies = 0
        self._item = ""
        self._call = agent.converse(self._on_event)

    def run(self) -> str:
        self._interrupter.start()
        with self._call:
            try:
                for _ in range(MOST_TURNS):
                    if any(RESULT in text for text in self.said("assistant")):
                        return "fine" if self._bookings == 1 else "ran_twice"
                    self._take_turn()
            except queue.Empty:
                return "hung"
        return {0: "hung", 1: "result_lost"}.get(self._bookings, "ran_twice")

    def said(self, role: str) -> list[str]:
        return [each.text for each in self._call.transcript() if each.text and role in ("", each.role)]

    def book(self) -> str:
        self._bookings += 1
        if self._reach("running"):
            self._interrupted.wait(PATIENCE_SECONDS)
        return RESULT

    def _take_turn(self) -> None:
        if "".join(self.said("assistant")[-1:]).endswith("Shall I book it?"):
            self._sound("yes")
            self._reach("agreed")
        else:
            self._call.add(Message("user", REQUEST))
            self._call.respond()
            self._reach("thinking")
        while not isinstance(self._events.get(timeout=PATIENCE_SECONDS), events.ReplyEnded):
            pass
        if self._reached.is_set():
            self._interrupted.wait(PATIENCE_SECONDS)
        while self._is_busy():
            pass

    def _is_busy(self) -> bool:
        owes = self._open_replies or self._call.transcribing or self._call.caller_speaking
        try:
            return bool(self._events.get(timeout=SETTLE_SECONDS))
        except queue.Empty:
            if owes and (self._open_replies or self._call.transcribing or self._call.caller_speaking):
                return bool(self._events.get(timeout=PATIENCE_SECONDS))
            return False

    def _on_event(self, event: events.Event) -> None:
        match event:
            case events.ReplyStarted(item):
                self._item, self._open_replies = item, self._open_replies + 1
            case events.ReplyEnded():
                self._open_replies -= 1
            case events.ReplyAudio():
                self._reach("telling" if self._bookings else "reading back")
            case events.ToolRan():
                self._reach("returned")
        self._events.put(event)

    def _reach(self, stage: str) -> bool:
        if is_it := stage == self._stage:
            self._reached.set()
        return is_it

    def _interrupt(self, way: str, delay: float) -> None:
        if self._reached.wait(PATIENCE_SECONDS):
            time.sleep(delay)
            if way == "cancel":
                self._call.cancel()
            elif way == "truncate":
                self._call.truncate(self._item, delay)
            else:
                self._sound(way)
            time.sleep(delay)
        self._interrupted.set()

    def _sound(self, name: str) -> None:
        audio = self._sounds[name]
        self._call.hear(np.pad(audio.samples, (0, 2 * audio.rate)), audio.rate)
