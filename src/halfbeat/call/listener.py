"""Turn-taking: when the caller's turn begins, whether it is one, and when it is over."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from halfbeat.call.events import Event, SpeechStarted, TranscriptCommitted, TranscriptRevised, TurnEnded
from halfbeat.dialogue.turn_taking import AFTER_UNFINISHED_MS, murmur_end_ms
from halfbeat.runtime.scheduler import Job, Priority
from halfbeat.runtime.timeline import Timeline
from halfbeat.settings import Turns
from halfbeat.speech.audio import Samples
from halfbeat.speech.hearing.echo import EchoGuard
from halfbeat.speech.hearing.pauses import START_MS, STEP, STEP_MS, PauseDetector
from halfbeat.speech.hearing.transcriber import Transcriber, Transcription, Turn
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper import Transcript, Whisper

PAUSE_HINT_MS = 40
# A hint cancels the draft in progress. With a fresh one in hand, a false hint costs nothing.
EAGER_HINT_MS, FRESH_DRAFT_MS = 16, 700
DRAFT_EVERY_MS = 320
LONGEST_TURN_MS = 28_000  # Whisper's window. A longer speech is heard as several turns and answered as one.
LONGEST_MURMUR_MS = 2_500  # Of sound over the agent that can pause a reply with no words found.
LEAST_WORD_MS = 130  # More words than a sound has time for are Whisper's invention.
GOES_ON_MS = 400  # After a turn's end, in which nobody has had time to respond to its reply.
ECHO_CHECK_MS, ECHO_CHECKS_MS = 32, 400


class Audience(Protocol):
    """Whoever acts on what the listener hears."""

    @property
    def has_floor(self) -> bool: ...
    def post(self, action: Callable[[], None]) -> None: ...
    def report(self, event: Event) -> None: ...
    def hold(self, held: bool) -> None: ...
    def brace(self, braced: bool) -> None: ...
    def is_turn(self, text: str, whole: bool, goes_on: bool) -> bool: ...
    def silence_needed_ms(self, text: str, longest_pause_ms: int) -> float: ...
    def caller_began(self) -> None: ...
    def caller_spoke(self, samples: Samples) -> None: ...
    def caller_paused(self, text: str, timeline: Timeline) -> None: ...
    def caller_resumed(self) -> None: ...
    def caller_stopped(self, item: str) -> None: ...
    def caller_finished(self, item: str, text: str, timeline: Timeline, detected: bool) -> None: ...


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
        self.transcriber = Transcriber(
            whisper, expect, lambda *done: audience.post(lambda: self._transcribed(*done))
        )
        self.echo = EchoGuard()
        self.heard_ms = 0
        self._audience = audience
        self._pauses = PauseDetector()
        self._remainder = np.zeros(0, np.float32)
        self._steps: list[Samples] = []
        self._last_sound = 0.0
        self._sound_ms = 0  # Since the last stretch that was surely no speech.
        self._goes_on_until_ms = 0
        self._turn: Turn | None = None
        self._ended: list[Turn] = []  # Over, and waiting for their transcripts.

    @property
    def caller_speaking(self) -> bool:
        return bool(self._turn and not self._turn.tentative)

    @property
    def transcribing(self) -> int:
        return len(self._ended)

    @property
    def buffered_ms(self) -> int:
        return len(self._steps) * STEP_MS

    def hear(self, samples: Samples, arrived: float) -> None:
        """Take 16 kHz audio whose last sample arrived at `arrived` on the monotonic clock."""
        self._remainder = np.concatenate([self._remainder, samples])
        while len(self._remainder) >= STEP:
            step, self._remainder = self._remainder[:STEP], self._remainder[STEP:]
            self._steps.append(step)
            self.heard_ms += STEP_MS
            if self.settings:
                pause_ms = self._pauses.quiet_ms
                self._pauses.hear(self.echo.hear(step), self.settings.threshold)
                if not self._pauses.quiet_ms:
                    self._last_sound = arrived - len(self._remainder) / RATE
                    if self._turn:
                        self._turn.longest_pause_ms = max(self._turn.longest_pause_ms, pause_ms)
                self._check_for_echo()
                self._follow(self.settings, more_waiting=len(self._remainder) > RATE // 2)
            if self._turn and not self._turn.tentative:
                self._audience.caller_spoke(step)
        self._hold_if_unclear()

    def stall(self) -> None:
        """The audio has stopped coming, which is as good as a long silence."""
        self._pauses.quiet_ms = LONGEST_TURN_MS
        if self.settings and self._turn:
            self._follow(self.settings, more_waiting=False)
        self._hold_if_unclear()

    def commit(self, detected: bool = False) -> None:
        """End the turn now, with whatever audio is buffered."""
        turn, was_heard = self._turn or Turn(self.heard_ms), bool(self._turn)
        if turn.tentative:
            self._announce(turn)
        if not turn.final:
            self._transcribe(turn, True, Timeline(self._last_sound) if detected else Timeline(), was_heard)
        assert turn.latest
        turn.latest.job.promote(Priority.REPLY)
        turn.latest.timeline.add("end of turn", 0)
        turn.detected, self._goes_on_until_ms = detected, self.heard_ms + GOES_ON_MS
        self._turn, self._steps = None, []
        self._ended.append(turn)
        self._audience.caller_stopped(turn.item)
        self._audience.report(TurnEnded(turn.item, self.heard_ms, was_heard))
        self._finish_turns()

    def clear(self) -> None:
        if self._turn and self._turn.latest:
            self._turn.latest.job.cancel()
        self._turn, self._steps = None, []
        self._pauses.forget_speech()
        self._audience.caller_resumed()
        self._hold_if_unclear()

    def close(self) -> None:
        for turn in (self._turn, *self._ended):
            if turn and turn.latest:
                turn.latest.job.cancel()

    def end_if_over(self) -> None:
        if not ((turn := self._turn) and self.settings):
            return
        result, quiet_ms = turn.final and turn.final.result, self._pauses.quiet_ms
        if turn.tentative:
            if (result and quiet_ms >= murmur_end_ms(result.text)) or self.buffered_ms >= LONGEST_TURN_MS:
                self.clear()
            return
        needed: float | None = self.settings.silence_duration_ms
        if needed is None and result:
            needed = self._audience.silence_needed_ms(result.text, turn.longest_pause_ms)
        needed = AFTER_UNFINISHED_MS if needed is None else max(needed, PAUSE_HINT_MS)
        if quiet_ms >= needed or self.buffered_ms >= LONGEST_TURN_MS:
            self.commit(detected=True)

    def _hold_if_unclear(self) -> None:
        self._audience.brace(bool(self.settings) and self._pauses.sound_began)
        if turn := self._turn:
            self._audience.hold(turn.tentative and turn.drafted_steps * STEP_MS < LONGEST_MURMUR_MS)
        else:
            self._audience.hold(bool(self.settings) and self._pauses.may_be_speech)

    def _check_for_echo(self) -> None:
        turn = self._turn
        self._sound_ms = self._sound_ms + STEP_MS if turn or self._pauses.may_be_speech else 0
        due = 0 < self._sound_ms <= ECHO_CHECKS_MS and self._sound_ms % ECHO_CHECK_MS == STEP_MS
        if due and (not turn or turn.tentative) and self.echo.finds_echo():
            self.clear()

    def _follow(self, settings: Turns, more_waiting: bool) -> None:
        if not (turn := self._turn):
            del self._steps[: -((settings.prefix_padding_ms + START_MS) // STEP_MS)]
            if self._pauses.speech_began:
                goes_on = self.heard_ms < self._goes_on_until_ms
                self._turn = Turn(self.heard_ms - self.buffered_ms, tentative=True, goes_on=goes_on)
                if not (self._audience.has_floor or self.echo.may_echo):
                    self._announce(self._turn)
            return
        latest = turn.latest
        fresh = (len(self._steps) - turn.drafted_steps) * STEP_MS <= FRESH_DRAFT_MS
        if not self._pauses.quiet_ms and latest and latest.final:
            latest.final = False  # It runs on, and serves as the next draft.
            if not turn.tentative:
                latest.job.demote(Priority.DRAFT)  # Or it would hold up a caller who has really finished.
            self._audience.caller_resumed()
        elif more_waiting:
            pass  # Audio sent faster than it was spoken needs no drafts.
        elif self._pauses.quiet_ms >= (EAGER_HINT_MS if fresh else PAUSE_HINT_MS):
            if not turn.final:
                self._transcribe(turn, True, Timeline(self._last_sound))
        elif not latest or latest.result:
            unheard = len(self._steps) - (latest.steps if latest else settings.prefix_padding_ms // STEP_MS)
            if unheard * STEP_MS >= DRAFT_EVERY_MS:
                self._transcribe(turn, False, Timeline())
        self.end_if_over()

    def _announce(self, turn: Turn) -> None:
        turn.tentative = False
        self._audience.report(SpeechStarted(turn.item, turn.start_ms))
        self._audience.caller_began()
        self._audience.caller_spoke(np.concatenate(self._steps))

    def _transcribe(self, turn: Turn, final: bool, timeline: Timeline, is_speech: bool = True) -> None:
        work = Transcription(len(self._steps), final, timeline)
        self.transcriber.start(turn, work, np.concatenate(self._steps), is_speech)

    def _transcribed(self, turn: Turn, work: Transcription, result: Transcript) -> None:
        work.result = turn.draft = result
        turn.drafted_steps = work.steps
        if turn is self._turn:
            whole = work is turn.final
            sayable = len(result.text.split()) * LEAST_WORD_MS <= work.steps * STEP_MS
            if turn.tentative and sayable and self._audience.is_turn(result.text, whole, turn.goes_on):
                self._announce(turn)
            if not turn.tentative:
                self._audience.report(TranscriptRevised(turn.item, result.text))
                if whole and result.text:
                    self._audience.caller_paused(result.text, work.timeline)
            self.end_if_over()
            self._hold_if_unclear()
        self._finish_turns()

    def _finish_turns(self) -> None:
        while self._ended and (work := self._ended[0].latest) and work.result:
            turn, text = self._ended.pop(0), work.result.text
            self._audience.report(TranscriptCommitted(turn.item, text, work.steps * STEP_MS / 1000))
            self._audience.caller_finished(turn.item, text, work.timeline, turn.detected)
