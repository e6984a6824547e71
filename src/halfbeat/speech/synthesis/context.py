"""What a call has told the voice so far: how the caller speaks, and how the agent last sounded."""

from typing import TYPE_CHECKING, NamedTuple

from halfbeat.speech.audio import Samples
from halfbeat.speech.synthesis.caller import CallerEncoder, CallerProfile
from halfbeat.speech.synthesis.joins import ClauseEnd
from halfbeat.speech.synthesis.voice import Voice

if TYPE_CHECKING:
    from halfbeat.speech.synthesis.stream import Speech

# The medians that the encoder hears in people ordering coffee.
USUAL_SYLLABLES_PER_SECOND, USUAL_LEVEL_DB = 4.5, -25
# The voice goes part of the way, as people do. Least so in level, which the microphone sets too.
PACE_SHARE, LEVEL_SHARE = 0.5, 0.25
MOST_PACE_CHANGE, MOST_GAIN_DB = 0.15, 3
TRUSTED_SECONDS = 2  # A word or two says little of how someone speaks.


class SpeakingStyle(NamedTuple):
    pace: float  # Multiplies the speed.
    gain_db: float

    @classmethod
    def following(cls, heard: CallerProfile) -> "SpeakingStyle":
        def part(change: float, limit: float) -> float:
            return max(-limit, min(change, limit)) * min(heard.seconds / TRUSTED_SECONDS, 1)

        faster = heard.syllables_per_second / USUAL_SYLLABLES_PER_SECOND - 1
        louder = heard.level_db - USUAL_LEVEL_DB
        return cls(1 + part(PACE_SHARE * faster, MOST_PACE_CHANGE), part(LEVEL_SHARE * louder, MOST_GAIN_DB))


class VoiceContext:
    """One for each call. A `Speech` reads it when it starts, and never changes it."""

    def __init__(self, voice: Voice) -> None:
        self.voice, self.caller = voice, CallerEncoder()
        self.ending: ClauseEnd | None = None

    @property
    def style(self) -> SpeakingStyle:
        return SpeakingStyle.following(self.caller.heard)

    def hear(self, samples: Samples) -> None:
        """Take the caller's speech at 16 kHz, in pieces of any size."""
        self.caller.hear(samples)
        self.ending = None  # An answer opens afresh, not on the fall that ended the one before.

    def spoke(self, speech: "Speech") -> None:
        """`speech` was really said, so the next one joins it, unless the caller speaks between them."""
        self.ending = speech.ending
