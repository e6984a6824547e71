"""Joining clauses: the pitch and level at which one ended become the shift that opens the next."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from halfbeat.runtime.graphs import Floats, Graph, Model, cached_network
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.weights_file import TrainedWeights

# A shift is (semitones, decibels) above what the voice would do by itself.
MOST_SHIFT = np.array([3, 4], np.float32)
JOIN_FRAMES = 64  # How much of each side of a join is compared: three quarters of a second.
EASING_FRAMES = 160  # Then the voice goes back to its own register, so that nothing drifts over a call.
# The share of a jump that is taken out. People start afresh after a full stop, so more of it stays there.
AFTER_CLAUSE, AFTER_SENTENCE = 0.9, 0.6
FEWEST_VOICED = 3


@dataclass(frozen=True)
class ClauseEnd:
    teacher: str  # Latents mean nothing to another Piper voice.
    latents: Floats  # A sentence's last ones.
    pull: float

    @classmethod
    def of(cls, teacher: str, text: str, latents: Floats) -> "ClauseEnd":
        return cls(
            teacher, latents[-2 * JOIN_FRAMES :], AFTER_SENTENCE if text[-1] in ".!?" else AFTER_CLAUSE
        )


def shifts(frames: slice, gain_db: float, join: Floats) -> Floats:
    """Each frame's shift: the gain throughout, and the join's share, which eases away."""
    share = 1 - (np.arange(frames.start, frames.stop, dtype=np.float32) - JOIN_FRAMES) / EASING_FRAMES
    asked = share.clip(0, 1)[:, None] * join + np.array([0, gain_db], np.float32)
    return np.asarray(np.clip(asked, -MOST_SHIFT, MOST_SHIFT), np.float32)


def voice_register(voice_file: Path) -> Model:
    tensors, graph = TrainedWeights.load(voice_file, "voice").tensors, Graph()
    x = graph.op("Sub", graph.input("latent", 2), tensors["latent_mean"])
    x = graph.linear(x, tensors["join_in.weight"] / tensors["latent_deviation"], tensors["join_in.bias"])
    x = graph.linear(graph.op("Gelu", x), tensors["join_out.weight"], tensors["join_out.bias"])
    prosody, voiced = graph.split(x, [2, 1])
    prosody = graph.op("Add", graph.op("Mul", prosody, tensors["prosody_deviation"]), tensors["prosody_mean"])
    return graph.finish(prosody, graph.op("Sigmoid", voiced))


class JoinEncoder:
    """Hears pitch and level in latents, without rendering them."""

    def __init__(self, voice_file: Path, weights: TrainedWeights) -> None:
        self._network = cached_network(voice_register, voice_file)
        self._usual_opening = weights.tensors["opening"]

    def shift(self, ending: ClauseEnd, opening: Floats | None, gain_db: float, job: Job) -> Floats:
        """What brings an opening's latents, or else a usual opening at that gain, towards `ending`."""
        before = self._register(ending.latents[::-1], job)
        after = (
            self._usual_opening + np.array([0, gain_db]) if opening is None else self._register(opening, job)
        )
        if before is None or after is None:
            return np.zeros(2, np.float32)
        return np.clip(ending.pull * (before - after), -MOST_SHIFT, MOST_SHIFT).astype(np.float32)

    def _register(self, latents: Floats, job: Job) -> Floats | None:
        """The mean over the voiced frames nearest the start."""
        prosody, voiced = self._network.run(job, {"latent": latents})
        voiced = voiced * (voiced.cumsum(axis=0) <= JOIN_FRAMES // 2)
        return (prosody * voiced).sum(axis=0) / voiced.sum() if voiced.sum() >= FEWEST_VOICED else None
