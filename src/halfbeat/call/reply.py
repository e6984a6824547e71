"""One reply. Thinking, speaking and sending run apart, and nothing leaves until the turn is confirmed."""

import itertools
import logging
import queue
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from halfbeat.answers.answerer import Answer
from halfbeat.call import events
from halfbeat.call.events import Ending, Event
from halfbeat.call.pacer import Pacer
from halfbeat.call.tool_runner import ToolRunner
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.state import History, HistoryItem, ReplyNotes
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.errors import HalfbeatError
from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime import metrics
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.scheduler import Cancelled, Job, Priority, start_thread
from halfbeat.runtime.timeline import Timeline
from halfbeat.speech.synthesis.context import VoiceContext
from halfbeat.speech.synthesis.script import Script
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.tools.tool import AgentTool

log = logging.getLogger(__name__)

FALSE_START_SECONDS = 0.6
HEAD_START_SECONDS = 0.3
ANNOUNCE_AGAIN_SECONDS = 8
TOOL_PATIENCE_SECONDS = 30  # After this the reply ends, and the result is told when it comes.


class Reply:
    """Starts work at once, as a speculation. It is the `ReplyWriter` that `think` is given."""

    def __init__(
        self,
        think: Callable[[ReplyWriter], None],
        options: SessionOptions,
        voice: VoiceContext,
        timeline: Timeline,
        history: History | None,
        tool_runner: ToolRunner,
        report: Callable[["Reply", Event], None],
        on_judged: Callable[[], None],
        clock: Callable[[], float],
    ) -> None:
        """With no `history`, the reply stays out of the conversation. Any of its threads may call back."""
        self.item, self.options, self.timeline = new_id("item"), options, timeline
        self.job, self._speaking = Job(Priority.SPECULATION), Job(Priority.SPECULATION)
        self.notes = ReplyNotes()
        self.said = ""
        self.ending: Ending = "completed"
        self._problem = ""
        self.judged = False
        self.verdict: Verdict | None = None
        self._voice, self._history = voice, history or History(threading.Lock())
        self._tool_runner, self._report, self._on_judged = tool_runner, partial(report, self), on_judged
        self._in_history = history is not None
        self._pacer = Pacer(self._deliver, clock)
        self._script = Script(options.settings)
        self._clauses: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._calls: list[ToolCall] = []
        self._answering = self._timed = False
        self._voice_start_ms: float | None = None
        self._wasted_seconds = 0.0
        stages = {"think": lambda: self._think(think), "speak": self._speak, "pace": self._pacer.pace}
        for name, stage in stages.items():
            start_thread(name, partial(self._guarded, stage))

    @property
    def confirmed(self) -> bool:
        return self._pacer.opened

    @property
    def ended(self) -> bool:
        return self._pacer.closed

    @property
    def work_seconds(self) -> float:
        return self.job.seconds + self._speaking.seconds

    def confirm(self, metadata: dict[str, Any] | None, wasted_seconds: float, speculated: bool) -> bool:
        """False if it is too late, because the speculation has failed."""
        self.job.promote(Priority.REPLY)
        self._speaking.promote(Priority.AUDIO)
        with self._pacer.lock:
            if self.ended and speculated:
                return False
            self._wasted_seconds = wasted_seconds
            self._history.add(HistoryItem(self.item, Message("assistant", ""), self.notes, self._heard_by))
            self._report(events.ReplyStarted(self.item, self.options.spoken, metadata, self._in_history))
            if self.ended:  # It failed at once.
                self._conclude()
            self._pacer.open()
        return True

    def hold(self, held: bool, short_lead: bool = False) -> None:
        """Send nothing and start no tool, while it is unclear whether the caller is speaking."""
        with self._pacer.lock:
            if held != self._pacer.held and self._pacer.sent_seconds and not self.ended:
                self._report(events.ReplyPaused() if held else events.ReplyResumed())
            self._pacer.hold(held, short_lead)

    def end(self, ending: Ending, problem: str = "") -> None:
        """Stop all work. No event follows the one that this reports."""
        with self._pacer.lock:
            if not self.ended:
                self.ending, self._problem = ending, problem
                self._pacer.close()
                if self.confirmed:
                    self._conclude()
        self.job.cancel()
        self._speaking.cancel()
        self._clauses.put(None)

    def judge(self, verdict: Verdict | None) -> None:
        if not self.judged:
            self.judged, self.verdict = True, verdict
            self._on_judged()

    def credit(self, answer: Answer) -> None:
        self.judge(None)
        self._pacer.put(events.Answered(answer))

    def note(self, **notes: Any) -> None:
        with self._pacer.lock:
            if not self.ended:
                self.notes = replace(self.notes, **notes)
                self._history.revise(self.item, notes=self.notes)

    def say(self, clause: str) -> None:
        self.judge(None)
        self.note(in_full=f"{self.notes.in_full} {clause}".strip())
        self._clauses.put(clause)
        self._pacer.wait(lambda: self.confirmed)  # A speculation stops at its first clause.
        if self.options.spoken:  # The voice's first blocks are short, and late if they share the cores.
            self._pacer.wait(lambda: self._pacer.made_seconds >= HEAD_START_SECONDS, HEAD_START_SECONDS)

    def await_turn(self) -> None:
        self.judge(None)
        self._pacer.wait(lambda: self.confirmed and not self._pacer.held)

    def call(self, call: ToolCall) -> None:
        self._calls.append(call)

    def run(self, call: ToolCall, tool: AgentTool) -> str | None:
        with self._pacer.lock:  # So that the reply cannot end between the check and the start.
            self.await_turn()
            result = self._tool_runner.start(call, tool, self.item, self.notes.agenda)
        result.add_done_callback(lambda _: self._pacer.wake())
        with self.timeline.stage("tool"):
            return result.result() if self._pacer.wait(result.done, TOOL_PATIENCE_SECONDS) else None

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

    def _think(self, think: Callable[[ReplyWriter], None]) -> None:
        think(self)
        self._clauses.put(None)

    def _speak(self) -> None:
        if self.options.spoken:
            self._play()
        else:
            for number, clause in enumerate(iter(self._clauses.get, None)):
                self._pacer.put(events.ReplyText(f" {clause}" if number else clause))
        for call in self._calls:
            self._pacer.put(events.ToolCalled(new_id("item"), call))
        self._pacer.put(events.ReplyEnded("completed", ""))

    def _play(self) -> None:
        settings = self.options.settings
        target, sentences = settings.latency_optimization.target_ttfa_ms, self._sentences()
        speech = Speech(
            self._voice.voice, sentences, settings.generation_params, target, self._speaking, self._voice
        )
        self._script.words = speech.words
        for chunk in itertools.chain.from_iterable(speech.for_listener(self._pacer.runs_out_at)):
            if self._voice_start_ms is not None:
                self.timeline.add("voice", self._voice_start_ms)
                self._voice_start_ms = None
            self._pacer.put(events.ReplyAudio(chunk))
        self._pacer.wait(lambda: self.confirmed)
        self._voice.spoke(speech)

    def _sentences(self) -> Iterator[str]:
        call, space, begun = self.options.settings.call, "", False
        patience = call.announce_after_ms / 1000
        while True:
            try:
                clause, announces = self._clauses.get(timeout=patience), False
            except queue.Empty:
                # A client that has said what it wants to hear gets nothing else.
                if not (self.confirmed and call.announcement) or self.options.direction:
                    continue
                clause, announces, patience = call.announcement, True, ANNOUNCE_AGAIN_SECONDS
            if clause is None:
                return
            if not (announces or begun):
                self._voice_start_ms, begun = self.timeline.now_ms(), True
            sentences = self._script.add(clause)
            self._pacer.put(events.ReplyText(space + clause))
            space = " "
            yield from sentences

    def _deliver(self, event: Event) -> None:
        if isinstance(event, events.ReplyEnded):
            self.end("completed")
            return
        if isinstance(event, events.ReplyText):
            self.said += event.text
            self._answering |= event.text.strip() != self.options.settings.call.announcement
            self._history.revise(self.item, self.said)
        elif isinstance(event, events.Answered):
            metrics.ANSWERS.labels("call", event.answer.model).inc()
        elif isinstance(event, events.ToolCalled):
            notes = ReplyNotes(tells=self.notes.tells, agenda=self.notes.agenda)
            self._history.add(HistoryItem(event.item, Message("assistant", "", (event.call,)), notes))
        self._report(event)
        sounds = isinstance(event, events.ReplyAudio) and self._answering
        if not self._timed and (sounds or isinstance(event, events.ToolCalled)):
            self._timed = True
            metrics.STAGES.labels("first audio").observe(self.timeline.now_ms() / 1000)
            for stage in self.timeline.stages:
                metrics.STAGES.labels(stage.name).observe((stage.end_ms - stage.start_ms) / 1000)
            work_ms, wasted_ms = round(self.work_seconds * 1000, 1), round(self._wasted_seconds * 1000, 1)
            self._report(
                events.ReplyTimed(self.timeline.now_ms(), list(self.timeline.stages), work_ms, wasted_ms)
            )

    def _heard_by(self, seconds: float) -> str:
        return (
            self._script.heard_by(min(seconds, self._pacer.sent_seconds))
            if self.options.spoken
            else self.said
        )

    def _conclude(self) -> None:
        ending = self.ending
        played, interrupted = self._pacer.played_seconds, ending == "interrupted"
        if ending != "completed":
            self.said = self._heard_by(played)
        self.notes = replace(
            self.notes,
            aside=self.notes.aside or (interrupted and not self._answering),
            dropped=not interrupted,
            # A client's calls follow the words, so if those were cut off, their requests are still open.
            agenda=None if self._calls and ending != "completed" else self.notes.agenda,
            false_start=interrupted and self.options.spoken and played < FALSE_START_SECONDS,
            failed=self.notes.failed or ending == "failed",
        )
        self._history.revise(self.item, self.said, self.notes)
        self._report(
            events.ReplyEnded(ending, self.said, self._problem, self.notes.cut_off, self.notes.usage)
        )
