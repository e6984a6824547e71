"""A few keys and values that stand in for the silence with which Whisper's 30 s window is filled.

Whisper has never heard a window without that silence. Given none, it mishears, and says the clip over again.
"""

from typing import NamedTuple

import numpy as np

from halfbeat.runtime.graphs import Floats

CLUSTERS, ROUNDS = 32, 6


class Padding(NamedTuple):
    """For one layer's attention. Each is by head, and then by cluster of frames."""

    keys: Floats
    values: Floats
    log_shares: Floats  # Of all the silent frames.

    @classmethod
    def of(cls, keys: Floats, values: Floats) -> "Padding":
        """From the keys and values of every silent frame, by head and frame."""
        return cls(*(np.array(part, np.float32) for part in zip(*map(_clustered, keys, values), strict=True)))


def _clustered(keys: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
    """By k-means. It starts from the outlying keys, since those few draw most of the attention."""
    centres, distances = np.zeros((CLUSTERS, keys.shape[1])), np.square(keys - keys.mean(axis=0)).sum(axis=1)
    for centre in centres:
        centre[:] = keys[distances.argmax()]
        distances = np.minimum(distances, np.square(keys - centre).sum(axis=1))
    for _ in range(ROUNDS):
        nearest = (np.square(centres).sum(axis=1) - 2 * keys @ centres.T).argmin(axis=1)
        members = nearest == np.arange(CLUSTERS)[:, None]
        counts = members.sum(axis=1, keepdims=True) + 1e-9
        centres = members @ keys / counts
    return centres.astype(np.float32), members @ values / counts, np.log(counts[:, 0] / len(keys))
