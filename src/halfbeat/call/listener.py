"""Hears when the caller's turn begins, pauses and ends."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from halfbeat.call.events import Event, SpeechStarted, TranscriptCommitted, TranscriptRevised, TurnEnded
from halfbeat.dialogue import turn_taking
from halfbeat.dialogue.turn_taking import AgentState
from halfbeat.runtime.scheduler import Priority, waiting_jobs
from halfbeat.runtime.timeline import Timeline
from halfbeat.settings import Turns
from halfbeat.speech.audio import Audio, Samples
from halfbeat.speech.hearing.cadence import cadence_of
from halfbeat.speech.hearing.echo import EchoGuard
from halfbeat.speech.hearing.end_of_turn import Pause, shipped_end_of_turn
from halfbeat.speech.hearing.pauses import START_MS, STEP, STEP_MS, PauseDetector
from halfbeat.speech.hearing.transcriber import Transcriber, Transcription, Turn
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper import Transcript

PAUSE_HINT_MS = 40
# A hint cancels the draft in progress. With a fresh one in hand, a false hint costs nothing.
EAGER_HINT_MS, FRESH_DRAFT_MS = 16, 700
DRAFT_EVERY_MS, BUSY_DRAFT_EVERY_MS = 320, 640
LONGEST_TURN_MS = 28_000  # Whisper's window. A longer speech is heard as several turns and answered as one.
CUT_WITHIN_MS, CUT_QUIET_MS = 2_000, 80  # It is cut where it is quietest, so that no word is split.
LONGEST_MURMUR_MS = 2_500  # Of sound over the agent that can pause a reply with no words found.
GOES_ON_MS = 400  # After a turn's end, in which nobody has had time to respond to its reply.
ECHO_CHECK_MS, ECHO_CHECKS_MS = 32, 400


class CallerSound(NamedTuple):
    began: bool  # Just now, too soon for the detector to have judged it.
    may_be_turn: bool


class CallerSpeech(NamedTuple):
    samples: Samples


class CallerPaused(NamedTuple):
    """With the transcript of all that they have said. The turn may be over."""

    text: str
    timeline: Timeline
    confidence: float


class CallerResumed:
    """Or the sound was no turn."""


class CallerFinished(NamedTuple):
    transcript: TranscriptCommitted
    timeline: Timeline
    detected: bool  # False when the client ended the turn.


Heard = Event | CallerSound | CallerSpeech | CallerPaused | CallerResumed | CallerFinished


class Listener:
    """Used from one thread, and timed by the audio that it is given."""

    def __init__(
        self, transcriber: Transcriber, agent: Callable[[], AgentState], report: Callable[[Heard], None]
    ) -> None:
        """Each result of `transcriber` must be handed to `transcribed`."""
        self.settings: Turns | None = None  # None: only `commit` ends a turn.
        self.echo = EchoGuard()
        self.heard_ms = 0
        self._transcriber, self._agent, self._report = transcriber, agent, report
        self._pauses, self._end_of_turn = PauseDetector(), shipped_end_of_turn()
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
            self.heard_ms += STEP_MS
            if self.settings:
                pause_ms = self._pauses.quiet_ms
                self._pauses.hear(self.echo.hear(step), self.settings.threshold)
                if not self._pauses.quiet_ms:
                    self._last_sound = arrived - len(self._remainder) / RATE
                    if self._turn:
                        self._turn.longest_pause_ms = max(self._turn.longest_pause_ms, pause_ms)
                        self._turn.last_sound_ms = self.buffered_ms
                self._check_for_echo()
                self._follow(self.settings, more_waiting=len(self._remainder) > RATE // 2)
            if self.caller_speaking:
                self._report(CallerSpeech(step))
        self._report_sound()

    def add_recording(self, item: str, audio: Audio) -> None:
        """Take a whole turn that the client recorded."""
        self._ended.append(turn := Turn(self.heard_ms, item, detected=False))
        self._transcriber.start(turn, work := Transcription(audio, True, Timeline()), is_speech=False)
        work.job.promote(Priority.REPLY)

    def transcribed(self, turn: Turn, work: Transcription, result: Transcript) -> None:
        work.result = turn.draft = result
        turn.drafted_ms = work.ms
        if turn is self._turn:
            whole, text = work is turn.final, result.text
            if turn.tentative and turn_taking.is_turn(text, work.ms, self._agent(), whole, turn.goes_on):
                self._announce(turn)
            if not turn.tentative:
                self._report(TranscriptRevised(turn.item, text))
                if whole and text:
                    self._report(CallerPaused(text, work.timeline, result.confidence))
                if whole:  # Only now, so that the reply has a start.
                    work.end_log_odds = self._end_of_turn.log_odds(self._pause(turn, work.audio, result))
            self.end_if_over()
            self._report_sound()
        self._finish_turns()

    def stall(self) -> None:
        """The audio has stopped coming, which is as good as a long silence."""
        self._pauses.quiet_ms = LONGEST_TURN_MS
        if self.settings and self._turn:
            self._follow(self.settings, more_waiting=False)
        self._report_sound()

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
        self._report(TurnEnded(turn.item, self.heard_ms, was_heard))
        self._finish_turns()

    def clear(self) -> None:
        if self._turn and self._turn.latest:
            self._turn.latest.job.cancel()
        self._turn, self._steps = None, []
        self._pauses.forget_speech()
        self._report(CallerResumed())
        self._report_sound()

    def close(self) -> None:
        for turn in (self._turn, *self._ended):
            if turn and turn.latest:
                turn.latest.job.cancel()

    def end_if_over(self) -> None:
        if not ((turn := self._turn) and (settings := self.settings)):
            return
        result, quiet_ms = turn.final and turn.final.result, self._pauses.quiet_ms
        too_long = self.buffered_ms >= LONGEST_TURN_MS
        if turn.tentative:
            if too_long or (result and quiet_ms >= turn_taking.murmur_end_ms(result.text)):
                self.clear()
            return
        needed: float | None = settings.silence_duration_ms
        if needed is None:
            log_odds = turn.final.end_log_odds if turn.final else -math.inf
            needed = turn_taking.silence_needed_ms(log_odds, settings, self._agent().verdict)
        if too_long and not turn.final:
            self._cut()
        elif too_long or quiet_ms >= max(needed, PAUSE_HINT_MS):
            self.commit(detected=True)

    def _cut(self) -> None:
        steps, span = self._steps, CUT_QUIET_MS // STEP_MS
        starts = range(len(steps) - CUT_WITHIN_MS // STEP_MS, len(steps) - span, span // 2)
        at = min(starts, key=lambda start: float(np.std(steps[start : start + span]))) + span // 2
        self._steps = steps[:at]
        self.commit(detected=True)
        self._steps = steps[at:]
        self._turn = Turn(self.heard_ms - self.buffered_ms)
        self._announce(self._turn)

    def _pause(self, turn: Turn, audio: Audio, heard: Transcript) -> Pause:
        cadence = cadence_of(audio.samples[: (turn.last_sound_ms + EAGER_HINT_MS) * RATE // 1000])
        spoken_ms = turn.last_sound_ms - (self.settings.prefix_padding_ms if self.settings else 0)
        agent_said = self._agent().last_reply
        return Pause(heard.text, heard.ending, cadence, spoken_ms, agent_said, turn.longest_pause_ms)

    def _report_sound(self) -> None:
        turn, detects = self._turn, bool(self.settings)
        if turn:
            may_be_turn = turn.tentative and turn.drafted_ms < LONGEST_MURMUR_MS
        else:
            may_be_turn = detects and self._pauses.may_be_speech
        self._report(CallerSound(detects and self._pauses.sound_began, may_be_turn))

    def _check_for_echo(self) -> None:
        turn = self._turn
        self._sound_ms = self._sound_ms + STEP_MS if turn or self._pauses.may_be_speech else 0
        due = 0 < self._sound_ms <= ECHO_CHECKS_MS and self._sound_ms % ECHO_CHECK_MS == STEP_MS
        if due and not self.caller_speaking and self.echo.finds_echo():
            self.clear()

    def _follow(self, settings: Turns, more_waiting: bool) -> None:
        if not (turn := self._turn):
            del self._steps[: -((settings.prefix_padding_ms + START_MS) // STEP_MS)]
            if self._pauses.speech_began:
                goes_on = self.heard_ms < self._goes_on_until_ms
                self._turn = Turn(self.heard_ms - self.buffered_ms, tentative=True, goes_on=goes_on)
                if not (self._agent().replying or self.echo.may_echo):
                    self._announce(self._turn)
            return
        latest, fresh = turn.latest, self.buffered_ms - turn.drafted_ms <= FRESH_DRAFT_MS
        if not self._pauses.quiet_ms and latest and latest.final:
            latest.final = False  # It runs on, and serves as the next draft.
            if not turn.tentative:
                latest.job.demote(Priority.DRAFT)  # Or it would hold up a caller who has really finished.
            self._report(CallerResumed())
        elif more_waiting:
            pass  # Audio sent faster than it was spoken needs no drafts.
        elif self._pauses.quiet_ms >= (EAGER_HINT_MS if fresh else PAUSE_HINT_MS):
            if not turn.final:
                self._transcribe(turn, True, Timeline(self._last_sound))
        elif not latest or latest.result:
            unheard_ms = self.buffered_ms - (latest.ms if latest else settings.prefix_padding_ms)
            # A tentative draft decides whether the agent falls silent, and so is never put off.
            is_busy = not turn.tentative and waiting_jobs()
            if unheard_ms >= (BUSY_DRAFT_EVERY_MS if is_busy else DRAFT_EVERY_MS):
                self._transcribe(turn, False, Timeline())
        self.end_if_over()

    def _announce(self, turn: Turn) -> None:
        turn.tentative = False
        self._report(SpeechStarted(turn.item, turn.start_ms))
        self._report(CallerSpeech(np.concatenate(self._steps)))

    def _transcribe(self, turn: Turn, final: bool, timeline: Timeline, is_speech: bool = True) -> None:
        work = Transcription(Audio(np.concatenate(self._steps), RATE), final, timeline)
        self._transcriber.start(turn, work, is_speech)

    def _finish_turns(self) -> None:
        while self._ended and (work := self._ended[0].latest) and work.result:
            turn = self._ended.pop(0)
            text, confidence = work.result.text, work.result.confidence
            transcript = TranscriptCommitted(turn.item, text, work.audio.seconds, work.audio, confidence)
            self._report(CallerFinished(transcript, work.timeline, turn.detected))
