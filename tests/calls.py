"""Turns are judged on the audio's own clock, so a line sends audio at once and waits for events."""

import contextlib
import queue

import numpy as np
import pytest

from halfbeat import Agent
from halfbeat.call import events
from halfbeat.dialogue.options import SessionOptions
from halfbeat.models.interface import Message

RATE = 16_000


class Line:
    def __init__(self, agent, caller, settings, tools, origin):
        self._caller, self._events, self.log = caller, queue.Queue(), []
        self.options = SessionOptions(agent.settings.updated(settings), tools=tuple(tools))
        self.conversation = agent.converse(self._events.put, self.options.settings, origin)
        self.conversation.configure(self.options)

    def say(self, text):
        self.hear(self._caller(text))

    def synthesise(self, text):
        """Synthesis takes time, in which a reply would play on."""
        self._caller(text)
        return text

    def hear(self, audio):
        samples = audio.at(RATE).samples
        self.conversation.hear(samples[: np.flatnonzero(np.abs(samples) > 0.05)[-1]], RATE)

    def pause(self, milliseconds):
        self.conversation.hear(np.zeros(RATE * milliseconds // 1000, np.float32), RATE)

    def write(self, text):
        """The reply to typed words, in text."""
        self.conversation.add(Message("user", text))
        return self.respond()

    def respond(self):
        self.conversation.respond(SessionOptions(self.options.settings, False, self.options.tools))
        ended = self.until(events.ReplyEnded)
        assert not ended.problem
        return ended.text

    def next(self, seconds):
        with contextlib.suppress(queue.Empty):
            self.log.append(self._events.get(timeout=seconds))
            return self.log[-1]

    def until(self, kind):
        while not isinstance(event := self.next(60), kind):
            assert event, [each for each in self.log if not isinstance(each, events.ReplyAudio)]
        return event

    def seen(self, kind):
        return [event for event in self.log if isinstance(event, kind)]

    @property
    def calls(self):
        return [
            (each.call.name, each.call.arguments) for each in self.seen(events.ToolCalled | events.ToolRan)
        ]


@pytest.fixture
def call(agent, caller, monkeypatch):
    monkeypatch.setattr("halfbeat.call.conversation.STALLED_SECONDS", 60)
    lines = []

    def open_line(to=agent, tools=(), origin=None, **settings):
        lines.append(Line(to, caller, settings, tools, origin))
        return lines[-1]

    yield open_line
    for line in lines:
        line.conversation.close()


@pytest.fixture
def agent_with(agent, monkeypatch):
    """Makes agents that share the loaded models."""
    monkeypatch.setattr("halfbeat.tools.backend.ToolCatalog.worker_class", lambda *_: agent.catalog.worker)
    monkeypatch.setattr("halfbeat.models.catalog.Planner", lambda *_: agent.catalog.planner)
    monkeypatch.setattr("halfbeat.agent.agent.Whisper", lambda *_: agent.ears)
    monkeypatch.setattr("halfbeat.agent.agent.Voice", lambda *_: agent.voice)
    return Agent
