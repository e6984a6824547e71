"""Turn-taking: transcribes while the caller speaks, and decides when the turn is over."""

import itertools
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from halfbeat.agent import wording
from halfbeat.agent.events import Event, SpeechStarted, TranscriptCommitted, TranscriptRevised, TurnEnded
from halfbeat.agent.pauses import START_MS, STEP, STEP_MS, PauseDetector
from halfbeat.agent.timeline import Timeline
from halfbeat.compute import Cancelled, Job, Priority
from halfbeat.config import Turns
from halfbeat.speech.audio import Audio, Samples
from halfbeat.speech.ears import text_of, transcribe_segments
from halfbeat.speech.vad import RATE
from halfbeat.speech.whisper import Transcript, Whisper

log = logging.getLogger(__name__)

PAUSE_HINT_MS = 40
# A hint cancels the draft in progress. With a fresh one in hand, a false hint costs nothing.
EAGER_HINT_MS, FRESH_DRAFT_MS = 16, 700
DRAFT_EVERY_MS = 320
LONGEST_TURN_MS = 28_000  # Whisper's window. A longer speech is heard as several turns and answered as one.
# The silence that ends a turn, by how finished its transcript sounds.
AFTER_QUESTION_MS = 280
AFTER_STATEMENT_MS = 700
AFTER_UNFINISHED_MS = 1_200


class Audience(Protocol):
    """Whoever acts on what the listener hears."""

    def post(self, action: Callable[[], None]) -> None: ...
    def report(self, event: Event) -> None: ...
    def caller_began(self) -> None: ...
    def caller_paused(self, text: str, timeline: Timeline) -> None: ...
    def caller_resumed(self) -> None: ...
    def caller_finished(self, text: str, timeline: Timeline, detected: bool) -> None: ...


@dataclass(eq=False)
class _Transcription:
    steps: int
    final: bool  # It covers all the speech so far.
    timeline: Timeline
    job: Job = field(default_factory=lambda: Job(Priority.SPECULATION))
    result: Transcript | None = None


@dataclass(eq=False)
class _Turn:
    number: int
    draft: Transcript = field(default_factory=Transcript)
    expected: list[str] = field(default_factory=list)  # Words of the passages that the draft finds.
    drafted_steps: int = 0
    latest: _Transcription | None = None
    detected: bool = True


def silence_needed_ms(text: str) -> int:
    if wording.sounds_unfinished(text):
        return AFTER_UNFINISHED_MS
    return AFTER_QUESTION_MS if wording.asks_something(text) else AFTER_STATEMENT_MS


class Listener:
    """Used from one thread. Transcriptions run on their own and come back through `audience.post`."""

    def __init__(
        self,
        whisper: Whisper,
        expect: Callable[[str, Job], list[str]],
        audience: Audience,
        settings: Turns | None,
    ) -> None:
        self.settings = settings  # None: only `commit` ends a turn.
        self._whisper, self._expect, self._audience = whisper, expect, audience
        self._pauses = PauseDetector()
        self._numbers = itertools.count(1)
        self._remainder = np.zeros(0, np.float32)
        self._steps: list[Samples] = []
        self._heard_ms = 0
        self._last_sound = 0.0
        self._turn: _Turn | None = None
        self._ended: list[_Turn] = []  # Over, and waiting for their transcripts.

    @property
    def in_turn(self) -> bool:
        return self._turn is not None

    @property
    def transcribing(self) -> bool:
        return bool(self._ended)

    @property
    def buffered_ms(self) -> int:
        return len(self._steps) * STEP_MS

    def hear(self, samples: Samples, arrived: float) -> None:
        """Take 16 kHz audio whose last sample arrived at `arrived` on the monotonic clock."""
        self._remainder = np.concatenate([self._remainder, samples])
        while len(self._remainder) >= STEP:
            step, self._remainder = self._remainder[:STEP], self._remainder[STEP:]
            self._steps.append(step)
            self._heard_ms += STEP_MS
            if self.settings:
                self._pauses.hear(step, self.settings.threshold)
                if not self._pauses.quiet_ms:
                    self._last_sound = arrived - len(self._remainder) / RATE
                self._follow(self.settings, more_waiting=len(self._remainder) > RATE // 2)

    def commit(self, detected: bool = False) -> None:
        """End the turn now, with whatever audio is buffered."""
        turn, was_heard = self._turn or _Turn(next(self._numbers)), self.in_turn
        if not (turn.latest and turn.latest.final):
            self._transcribe(turn, True, Timeline(self._last_sound) if detected else Timeline(), was_heard)
        assert turn.latest
        turn.latest.job.promote(Priority.REPLY)
        turn.latest.timeline.add("end of turn", 0)
        turn.detected = detected
        self._turn, self._steps = None, []
        self._ended.append(turn)
        self._audience.report(TurnEnded(turn.number, self._heard_ms, was_heard))
        self._finish_turns()

    def clear(self) -> None:
        if self._turn and self._turn.latest:
            self._turn.latest.job.cancel()
            self._audience.caller_resumed()
        self._turn, self._steps = None, []

    def close(self) -> None:
        self.clear()
        for turn in self._ended:
            assert turn.latest
            turn.latest.job.cancel()

    def _follow(self, settings: Turns, more_waiting: bool) -> None:
        if not (turn := self._turn):
            del self._steps[: -((settings.prefix_padding_ms + START_MS) // STEP_MS)]
            if self._pauses.speech_began:
                self._turn = _Turn(next(self._numbers))
                self._audience.report(SpeechStarted(self._turn.number, self._heard_ms - self.buffered_ms))
                self._audience.caller_began()
            return
        latest = turn.latest
        fresh = (len(self._steps) - turn.drafted_steps) * STEP_MS <= FRESH_DRAFT_MS
        if not self._pauses.quiet_ms and latest and latest.final:
            latest.final = False  # It runs on, and serves as the next draft.
            self._audience.caller_resumed()
        elif more_waiting:
            pass  # Audio sent faster than it was spoken needs no drafts.
        elif self._pauses.quiet_ms >= (EAGER_HINT_MS if fresh else PAUSE_HINT_MS):
            if not (latest and latest.final):
                self._transcribe(turn, True, Timeline(self._last_sound))
        elif not latest or latest.result:
            unheard = len(self._steps) - (latest.steps if latest else settings.prefix_padding_ms // STEP_MS)
            if unheard * STEP_MS >= DRAFT_EVERY_MS:
                self._transcribe(turn, False, Timeline())
        self._end_if_over()

    def _end_if_over(self) -> None:
        if not (self._turn and self.settings):
            return
        latest, needed = self._turn.latest, self.settings.silence_duration_ms
        if needed is None:
            result = latest.result if latest and latest.final else None
            needed = silence_needed_ms(result.text) if result else AFTER_UNFINISHED_MS
        if self._pauses.quiet_ms >= max(needed, PAUSE_HINT_MS) or self.buffered_ms >= LONGEST_TURN_MS:
            self.commit(detected=True)

    def _transcribe(self, turn: _Turn, final: bool, timeline: Timeline, is_speech: bool = True) -> None:
        if turn.latest:
            turn.latest.job.cancel()
        turn.latest = work = _Transcription(len(self._steps), final, timeline)
        arguments = (turn, work, np.concatenate(self._steps), is_speech)
        threading.Thread(target=self._run_transcription, args=arguments, name="halfbeat-ears").start()

    def _run_transcription(
        self, turn: _Turn, work: _Transcription, samples: Samples, is_speech: bool
    ) -> None:
        result = Transcript()
        try:
            with work.timeline.stage("transcribe"):
                expected = turn.expected or self._expect("", work.job)
                if is_speech:
                    result = self._whisper.transcribe(
                        samples, work.job, turn.draft.tokens, expected, lambda: work.final
                    )
                else:
                    segments = transcribe_segments(self._whisper, Audio(samples, RATE), work.job, expected)
                    result = Transcript(text_of(segments))
            if not work.final:
                turn.draft = result
                turn.expected = self._expect(result.text, work.job)
        except Cancelled:
            return
        except Exception:
            log.exception("Transcription failed")
        self._audience.post(lambda: self._transcribed(turn, work, result))

    def _transcribed(self, turn: _Turn, work: _Transcription, result: Transcript) -> None:
        work.result = turn.draft = result
        turn.drafted_steps = work.steps
        if turn is self._turn:
            self._audience.report(TranscriptRevised(turn.number, result.text))
            if work is turn.latest and work.final and result.text:
                self._audience.caller_paused(result.text, work.timeline)
            self._end_if_over()
        self._finish_turns()

    def _finish_turns(self) -> None:
        while self._ended and (work := self._ended[0].latest) and work.result:
            turn = self._ended.pop(0)
            self._audience.report(
                TranscriptCommitted(turn.number, work.result.text, work.steps * STEP_MS / 1000)
            )
            self._audience.caller_finished(work.result.text, work.timeline, turn.detected)
