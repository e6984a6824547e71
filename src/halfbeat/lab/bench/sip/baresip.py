"""Debian's baresip softphone, which speaks from files and records what it hears."""

import contextlib
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from halfbeat.errors import HalfbeatError
from halfbeat.lab.bench.sip.kamailio import PASSWORD, find_program
from halfbeat.speech.audio import AUDIBLE, Audio, Samples, from_pcm

PATIENCE_SECONDS, WAV_HEADER_BYTES = 30, 44
CONFIG = """module_path /usr/lib/baresip/modules
sip_listen 127.0.0.1:0
net_interface 127.0.0.1
audio_source aufile,{folder}/0.wav
audio_player aubridge,nowhere
audio_alert aubridge,nowhere
audio_path {folder}
snd_path {folder}
ctrl_tcp_listen 127.0.0.1:{control}
module {codec}.so
module aufile.so
module aubridge.so
module sndfile.so
module_tmp account.so
module_app menu.so
module_app ctrl_tcp.so
"""
RATES = {"g711": 8_000, "g722": 16_000}


def await_that(condition: Callable[[], object], what: str) -> None:
    until = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > until:
            raise HalfbeatError(f"It took over {PATIENCE_SECONDS} s for {what}.")
        time.sleep(0.05)


class Softphone:
    def __init__(self, folder: Path, rate: int, control: int) -> None:
        self._folder, self._rate, self._control, self._files = folder, rate, control, 0
        self.save(Audio(np.zeros(0, np.float32), rate))

    def save(self, audio: Audio) -> Path:
        """With silence after it, since the end of a file would end the audio."""
        path, self._files = self._folder / f"{self._files}.wav", self._files + 1
        Audio(np.pad(audio.at(self._rate).samples, (0, 60 * self._rate)), self._rate).save(path)
        return path

    def command(self, name: str, argument: str = "") -> None:
        message = json.dumps({"command": name, "params": argument}).encode()
        with socket.create_connection(("127.0.0.1", self._control), PATIENCE_SECONDS) as connection:
            connection.sendall(b"%d:%s," % (len(message), message))
            connection.recv(65_535)

    def say(self, audio: Audio) -> None:
        self.command("ausrc", f"aufile,{self.save(audio)}")
        time.sleep(audio.seconds)

    def has_printed(self, words: str) -> bool:
        return words in (self._folder / "output").read_text(encoding="utf-8", errors="replace")

    def await_sound(self) -> None:
        await_that(lambda: self._sounded_within(0.1), "the agent to speak")

    def hear_out(self) -> None:
        self.await_sound()
        await_that(lambda: not self._sounded_within(1.5), "the agent to finish")

    def _sounded_within(self, seconds: float) -> bool:
        return bool((np.abs(self._heard()[-round(seconds * self._rate) :]) > AUDIBLE).any())

    def _heard(self) -> Samples:
        pcm = b"".join(
            each.read_bytes()[WAV_HEADER_BYTES:] for each in sorted(self._folder.glob("*-dec.wav"))
        )
        return from_pcm(pcm[: len(pcm) // 2 * 2])


@contextlib.contextmanager
def registered_softphone(user: str, port: int, codec: str) -> Iterator[Softphone]:
    """It answers every call."""
    if not (program := find_program("baresip")):
        raise HalfbeatError("This needs baresip. On Debian, install the package baresip-core.")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        control = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "output").open("wb") as output:
        Path(folder, "config").write_text(CONFIG.format(folder=folder, control=control, codec=codec), "utf-8")
        account = f"<sip:{user}@127.0.0.1:{port}>;auth_pass={PASSWORD};answermode=auto\n"
        Path(folder, "accounts").write_text(account, "utf-8")
        phone, command = Softphone(Path(folder), RATES[codec], control), [program, "-f", folder]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as process:
            try:
                await_that(lambda: phone.has_printed("200 OK"), "the softphone to register")
                yield phone
            finally:
                process.kill()
