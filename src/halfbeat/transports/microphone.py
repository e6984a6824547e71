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
        playout, call_ended = Playout(self._output_rate), threading.Event()
        lock = threading.Lock()  # The conversation's threads and the speaker's share the playout.

        def handle(event: Event) -> None:
            with lock:
                playout.follow(event, time.monotonic())
            if isinstance(event, CallEnded):
                call_ended.set()
            on_event(event)

        def play(buffer: Any, *_: object) -> None:
            with lock:
                buffer[:] = playout.take(len(buffer), time.monotonic())

        def finished() -> bool:
            with lock:
                return call_ended.is_set() and not playout.seconds

        settings = agent.settings.updated({"generation_params": {"sample_rate": self._output_rate}})
        mono = {"channels": 1, "dtype": "int16", "latency": "low"}
        try:
            with (
                agent.converse(handle, settings) as conversation,
                self._library.RawOutputStream(self._output_rate, callback=play, **mono),
                self._library.RawInputStream(self._input_rate, **mono) as microphone,
            ):
                while not finished():
                    pcm, _ = microphone.read(self._input_rate // 50)
                    conversation.hear(from_pcm(bytes(pcm)), self._input_rate)
        except self._library.PortAudioError as error:
            raise InputError(
                f"The sound device failed ({error}). Close what else uses it, {_INSTEAD}"
            ) from error
