"""One reply. Thinking and speaking run apart, and nothing leaves until the turn is confirmed."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from halfbeat.agent.answers import Answer
from halfbeat.agent.events import (
    Answered,
    Ending,
    Event,
    ReplyAudio,
    ReplyEnded,
    ReplyStarted,
    ReplyText,
    ReplyTimed,
)
from halfbeat.agent.timeline import Timeline
from halfbeat.compute import Cancelled, Job, Priority
from halfbeat.config import Settings
from halfbeat.errors import HalfbeatError
from halfbeat.speech.stream import Speech, speakable
from halfbeat.speech.voice import Voice

log = logging.getLogger(__name__)

# Audio runs this far ahead of the listener: enough to hide the next block, and little to unsay.
LEAD_SECONDS = 0.5

Think = Callable[[Job], tuple[Answer, Iterator[str]]]


class Reply:
    """Starts work at once, as a speculation. With no voice it gives text only."""

    def __init__(
        self,
        question: str,
        think: Think,
        voice: Voice | None,
        settings: Settings,
        timeline: Timeline,
        report: Callable[[Event], None],
    ) -> None:
        self.question = question
        self.said = ""
        self.confirmed = False
        self.ended = False
        self._voice, self._settings, self._timeline, self._report = voice, settings, timeline, report
        self._thinking, self._speaking = Job(Priority.SPECULATION), Job(Priority.SPECULATION)
        self._changed = threading.Condition()
        self._clauses: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._held: list[Event] = []
        self._voice_start_ms = 0.0
        for name, stage in (("think", lambda: self._think(think)), ("speak", self._speak)):
            threading.Thread(target=self._guarded, args=(stage,), name=f"halfbeat-{name}").start()

    def confirm(self, metadata: dict[str, Any] | None) -> None:
        self._thinking.promote(Priority.REPLY)
        self._speaking.promote(Priority.AUDIO)
        with self._changed:
            self._report(ReplyStarted(self._voice is not None, metadata))
            self.confirmed = True
            self._changed.notify_all()

    def end(self, ending: Ending, problem: str = "") -> None:
        """Stop all work. No event follows the one that this reports."""
        with self._changed:
            if self.confirmed and not self.ended:
                self._report(ReplyEnded(ending, self.said, problem))
            self.ended = True
            self._changed.notify_all()
        self._thinking.cancel()
        self._speaking.cancel()
        self._clauses.put(None)

    def _guarded(self, stage: Callable[[], None]) -> None:
        try:
            stage()
        except Cancelled:
            pass
        except HalfbeatError as error:
            self.end("failed", str(error))
        except Exception:
            log.exception("A reply failed")
            self.end("failed", "The reply failed inside halfbeat. The server's log has the cause.")

    def _think(self, think: Think) -> None:
        answer, clauses = think(self._thinking)
        self._held.append(Answered(answer))
        for clause in clauses:
            self._clauses.put(clause)
            self._send([])  # A speculation stops at its first clause.
        self._clauses.put(None)

    def _speak(self) -> None:
        if not self._voice:
            for _ in self._sentences():
                self._send(self._held)
        else:
            target = self._settings.latency_optimization.target_ttfa_ms
            self._play(
                Speech(
                    self._voice, self._sentences(), self._settings.generation_params, target, self._speaking
                )
            )
        self._send(self._held)
        self.end("completed")

    def _sentences(self) -> Iterator[str]:
        for number, clause in enumerate(iter(self._clauses.get, None)):
            self._voice_start_ms = self._voice_start_ms or self._timeline.now_ms()
            self._held.append(ReplyText(f" {clause}" if number else clause))
            yield from speakable(clause)

    def _play(self, speech: Speech) -> None:
        played_until = 0.0
        for number, chunk in enumerate(speech):
            if number == 0:
                self._timeline.add("voice", self._voice_start_ms)
            self._held.append(ReplyAudio(chunk))
            self._send(self._held, not_before=played_until - LEAD_SECONDS)
            played_until = max(played_until, time.monotonic()) + len(chunk) / 2 / chunk.sample_rate
            if number == 0:
                self._send([ReplyTimed(self._timeline.now_ms(), list(self._timeline.stages))])

    def _send(self, events: list[Event], not_before: float = 0.0) -> None:
        """Wait for the turn to be confirmed, then report and remove `events`."""
        with self._changed:
            self._changed.wait_for(lambda: self.confirmed or self.ended)
            if self._changed.wait_for(lambda: self.ended, max(not_before - time.monotonic(), 0)):
                raise Cancelled
            while events:
                if isinstance(event := events.pop(0), ReplyText):
                    self.said += event.text
                self._report(event)
