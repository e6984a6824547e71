"""Carries a caller's turns to a live call, typed or as telephone audio. The replies come back as text."""

import queue
from typing import Self

import numpy as np

from halfbeat.agent.agent import Agent
from halfbeat.call import events
from halfbeat.dialogue.options import SessionOptions
from halfbeat.lab.bench.measures import Report
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.models.interface import Message
from halfbeat.speech.audio import Samples, to_pcm
from halfbeat.speech.codecs import TELEPHONE_RATE, AudioDecoder, AudioEncoder, AudioFormat
from halfbeat.speech.synthesis.stream import Chunk

PATIENCE_SECONDS = 180
SILENCE_SECONDS = 0.3, 2.0  # Before a turn, and after it: enough to end one that sounds unfinished.


class SimulatedLine:
    def __init__(self, agent: Agent, options: SessionOptions, voice: StockPiper | None) -> None:
        self._voice = voice
        self._events: queue.SimpleQueue[events.Event | None] = queue.SimpleQueue()
        self._call = agent.converse(self._events.put, options.settings)
        self._call.configure(options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._call.close()

    def exchange(self, words: str) -> Report:
        """One turn and its reply, which is empty if nothing was heard. Raises queue.Empty if it hangs."""
        turn: Report = {"caller": words}
        if self._voice:
            turn["heard"] = self._say(self._voice, words)
            if not turn["heard"]:
                return turn | {"agent": ""}
        else:
            self._call.add(Message("user", words))
            self._call.respond()
        while not isinstance(event := self._next(), events.ReplyEnded):
            pass
        return turn | {"agent": event.text} | ({"problem": event.problem} if event.problem else {})

    def _say(self, voice: StockPiper, words: str) -> str:
        """All at once, so that the agent finds the turn's end itself but makes no drafts."""
        before, after = (round(seconds * TELEPHONE_RATE) for seconds in SILENCE_SECONDS)
        samples = np.pad(voice.audio(words).at(TELEPHONE_RATE).samples, (before, after))
        self._call.hear(_through_mu_law(samples), TELEPHONE_RATE)
        self._call.post(lambda: self._events.put(None))  # By then, every turn in the audio has ended.
        all_taken, turns, heard = False, 0, list[str]()
        while not all_taken or len(heard) < turns:
            match self._next():
                case None:
                    all_taken = True
                case events.TurnEnded():
                    turns += 1
                case events.TranscriptCommitted(text=text):
                    heard.append(text)
        return " ".join(heard).strip()

    def _next(self) -> events.Event | None:
        return self._events.get(timeout=PATIENCE_SECONDS)


def _through_mu_law(samples: Samples) -> Samples:
    wire, chunk = AudioFormat(type="audio/pcmu"), Chunk(to_pcm(samples))
    chunk.sample_rate = TELEPHONE_RATE
    return AudioDecoder(wire)(AudioEncoder()(chunk, wire))
