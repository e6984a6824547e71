"""Playing a recording into a conversation at the pace of speech."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator

import numpy as np

from halfbeat.agent.agent import Agent
from halfbeat.call.events import Event, ReplyAudio, ReplyEnded
from halfbeat.errors import InputError
from halfbeat.speech.audio import Audio, Samples, from_pcm
from halfbeat.speech.synthesis.stream import Chunk

PIECE_SECONDS = 0.02
PATIENCE_SECONDS = 60


def in_real_time(audio: Audio, started: float) -> Iterator[Samples]:
    """The audio and then endless silence, each piece at the moment that a microphone would have it."""
    size = round(audio.rate * PIECE_SECONDS)
    for end in itertools.count(size, size):
        time.sleep(max(started + end / audio.rate - time.monotonic(), 0))
        piece = audio.samples[end - size : end]
        yield np.pad(piece, (0, size - len(piece)))


def play_question(agent: Agent, question: Audio, on_event: Callable[[Event], None]) -> Audio:
    """The agent's spoken reply."""
    chunks: list[Chunk] = []
    answered = threading.Event()

    def collect(event: Event) -> None:
        on_event(event)
        if isinstance(event, ReplyAudio):
            chunks.append(event.chunk)
        elif isinstance(event, ReplyEnded) and event.ending != "interrupted":
            answered.set()

    with agent.converse(collect) as conversation:
        pieces = in_real_time(question, time.monotonic())
        for piece in itertools.islice(pieces, int((question.seconds + PATIENCE_SECONDS) / PIECE_SECONDS)):
            if answered.is_set():
                break
            conversation.hear(piece, question.rate)
    if not chunks:
        raise InputError("The agent gave no spoken reply. Try a longer or clearer question.")
    return Audio(from_pcm(b"".join(chunks)), chunks[0].sample_rate)
