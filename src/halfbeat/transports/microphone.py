"""A conversation through this machine's microphone and speaker."""

import threading
import time
from collections.abc import Callable
from typing import Any

from halfbeat.agent.agent import Agent
from halfbeat.call.events import CallEnded, Event
from halfbeat.errors import InputError
from halfbeat.speech.audio import from_pcm
from halfbeat.transports.playout import Playout

_INSTEAD = "or run `halfbeat serve` and talk in a browser."


class Playback:
    """A playout buffer, shared between the conversation's threads and the speaker's."""

    def __init__(self, rate: int) -> None:
        self._lock = threading.Lock()
        self._playout = Playout(rate)
        self._call_ended = False

    @property
    def finished(self) -> bool:
        with self._lock:
            return self._call_ended and not self._playout.seconds

    def on_event(self, event: Event) -> None:
        with self._lock:
            self._playout.follow(event, time.monotonic())
            self._call_ended |= isinstance(event, CallEnded)

    def take(self, size: int) -> bytes:
        with self._lock:
            return self._playout.take(size, time.monotonic())


class SoundCard:
    def __init__(self) -> None:
        try:
            import sounddevice
        except OSError as error:
            raise InputError(
                f"PortAudio is missing. Install it (libportaudio2 on Debian), {_INSTEAD}"
            ) from error
        self._library = sounddevice
        try:
            self._input_rate, self._output_rate = (
                min(int(sounddevice.query_devices(kind=kind)["default_samplerate"]), 48_000)
                for kind in ("input", "output")
            )
        except sounddevice.PortAudioError as error:
            raise InputError(f"No microphone or no speaker was found. Connect one, {_INSTEAD}") from error

    def converse(self, agent: Agent, on_event: Callable[[Event], None]) -> None:
        """Run until interrupted, or until the agent has ended the call and been heard out."""
        playback = Playback(self._output_rate)

        def handle(event: Event) -> None:
            playback.on_event(event)
            on_event(event)

        def play(buffer: Any, *_: object) -> None:
            buffer[:] = playback.take(len(buffer))

        settings = agent.settings.updated({"generation_params": {"sample_rate": self._output_rate}})
        mono = {"channels": 1, "dtype": "int16", "latency": "low"}
        try:
            with (
                agent.converse(handle, settings) as conversation,
                self._library.RawOutputStream(self._output_rate, callback=play, **mono),
                self._library.RawInputStream(self._input_rate, **mono) as microphone,
            ):
                while not playback.finished:
                    pcm, _ = microphone.read(self._input_rate // 50)
                    conversation.hear(from_pcm(bytes(pcm)), self._input_rate)
        except self._library.PortAudioError as error:
            raise InputError(
                f"The sound device failed ({error}). Close what else uses it, {_INSTEAD}"
            ) from error
