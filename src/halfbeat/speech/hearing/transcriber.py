"""Transcribes a turn over and over while it is spoken, each time from the last draft."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from halfbeat.runtime.ids import new_id
from halfbeat.runtime.scheduler import Cancelled, Job, Priority, start_thread
from halfbeat.runtime.timeline import Timeline
from halfbeat.speech.audio import Audio
from halfbeat.speech.hearing.background import CallerLevel
from halfbeat.speech.hearing.recordings import text_of, transcribe_segments
from halfbeat.speech.hearing.whisper import NO_HINTS, Transcript, Whisper

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Transcription:
    audio: Audio
    final: bool  # It covers all the speech so far.
    timeline: Timeline
    job: Job = field(default_factory=lambda: Job(Priority.DRAFT))
    result: Transcript | None = None
    end_log_odds: float = -math.inf  # That the turn ends with it.

    @property
    def ms(self) -> int:
        return round(self.audio.seconds * 1000)


@dataclass(eq=False)
class Turn:
    start_ms: int
    item: str = field(default_factory=lambda: new_id("item"))
    tentative: bool = False  # It began while the agent was replying, and may be no turn at all.
    goes_on: bool = False  # It began too soon after the last turn to be a response to the agent.
    detected: bool = True
    longest_pause_ms: int = 0
    last_sound_ms: int = 0  # From the start of its audio.
    draft: Transcript = field(default_factory=Transcript)
    expected: list[str] = field(default_factory=list)  # Words of the passages that the draft finds.
    drafted_ms: int = 0
    latest: Transcription | None = None

    @property
    def final(self) -> Transcription | None:
        return self.latest if self.latest and self.latest.final else None


class Transcriber:
    def __init__(
        self,
        whisper: Whisper,
        expect: Callable[[str, Job], list[str]],
        done: Callable[[Turn, Transcription, Transcript], None],
    ) -> None:
        """`done` is called from a thread of the transcription's own."""
        self.listening, self.caller = NO_HINTS, CallerLevel()
        self._whisper, self._expect, self._done = whisper, expect, done

    def start(self, turn: Turn, work: Transcription, is_speech: bool) -> None:
        """Replaces the turn's transcription in progress. Audio not known to be speech is searched for it."""
        if turn.latest:
            turn.latest.job.cancel()
        turn.latest = work
        if work.final or turn.tentative:  # A tentative draft decides whether the agent falls silent.
            work.job.promote(Priority.SPECULATION)
        start_thread("transcribe", lambda: self._run(turn, work, is_speech))

    def _run(self, turn: Turn, work: Transcription, is_speech: bool) -> None:
        result, whisper, job = Transcript(), self._whisper, work.job
        try:
            with work.timeline.stage("transcribe"):
                # Given words to expect, Whisper hears them in a cough, which would silence the agent.
                expected = [] if turn.tentative else turn.expected or self._expect("", job)
                if is_speech:
                    result = whisper.transcribe(
                        work.audio.samples,
                        job,
                        turn.draft.tokens,
                        expected,
                        lambda: work.final,
                        self.listening,
                    )
                    if self.caller.is_background(work.audio.samples, result, work.final):
                        result = Transcript(tokens=result.tokens)
                else:
                    segments = transcribe_segments(whisper, work.audio, job, expected, self.listening)
                    result = Transcript(text_of(segments))
            if not work.final:
                turn.draft = result
                turn.expected = self._expect(result.text, job)
        except Cancelled:
            return
        except Exception:
            log.exception("Transcription failed")
        self._done(turn, work, result)
