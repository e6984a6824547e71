"""What may be heard behind a caller, at 16 kHz."""

import numpy as np

RATE = 16_000
NEWS = (
    "the council met on Tuesday to talk about the new bridge and the mayor said that work would begin in the "
    "spring but that the old road would stay open until the end of the year while in sport the home team won "
    "after a late penalty and the manager thanked the fans for their patience and the weather tomorrow will "
    "be cloudy with some rain in the west and a strong wind along the coast which should die down by the "
    "evening so that the rest of the week will be dry and rather warm for the time of year"
)


def tune():
    time = np.arange(RATE // 2) / RATE
    notes = [
        sum(np.sin(2 * np.pi * 220 * 2 ** (step / 12) * k * time) / k for k in range(1, 6))
        * np.exp(-3 * time)
        for step in (0, 4, 7, 12, 7, 4, 5, 9)
    ]
    return (0.2 * np.concatenate(notes)).astype(np.float32)


def knocks():
    time = np.arange(RATE // 4) / RATE
    thud = np.sin(2 * np.pi * 140 * time) + np.random.default_rng(0).normal(0, 0.3, len(time))
    return np.tile(0.5 * thud * np.exp(-40 * time), 3).astype(np.float32)
