"""A real `halfbeat serve` on loopback, as a child process."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from halfbeat.errors import HalfbeatError

_SPIN = """
import os, threading
threading.Thread(target=lambda: os._exit(len(os.read(0, 1)))).start()
while True:
    pass
"""


def resident_mb(pid: int, peak: bool = False) -> int | None:
    """None on systems without /proc."""
    status = Path(f"/proc/{pid}/status")
    text = status.read_text("utf-8") if status.exists() else ""
    size = re.search(rf"Vm{'HWM' if peak else 'RSS'}:\s+(\d+)", text)
    return round(int(size[1]) * 1024 / 1e6) if size else None


@dataclass(frozen=True)
class ServerProcess:
    address: str  # host:port
    pid: int
    ready_seconds: float
    logs: list[dict[str, Any]]  # What it has logged since then.

    def resident_mb(self, peak: bool = False) -> int | None:
        return resident_mb(self.pid, peak)

    def documents(self) -> dict[str, Any]:
        return dict(httpx2.get(f"http://{self.address}/v1/documents", trust_env=False, timeout=30).json())

    def metric(self, name: str, **labels: str) -> float:
        """The sum of its samples that have these labels."""
        text = httpx2.get(f"http://{self.address}/metrics", trust_env=False, timeout=30).text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return sum(
            each.value for each in samples if each.name == name and labels.items() <= each.labels.items()
        )


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    """Each takes all that it can get of one core. It ends with its input, and so at the latest with us."""
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN], stdin=subprocess.PIPE))
        yield


def _relay(lines: Iterable[str], logs: list[dict[str, Any]]) -> None:
    for line in lines:
        if line.startswith('{"time"'):
            logs.append(json.loads(line))
        if not line.startswith('{"time"') or logs[-1]["level"] != "info":
            sys.stderr.write(line)


@contextmanager
def running_server(
    arguments: Sequence[str] = (), variables: Mapping[str, str] | None = None, indexed: bool = True
) -> Iterator[ServerProcess]:
    """Unless `indexed` is false, it waits until the documents are."""
    started, logs = time.monotonic(), list[dict[str, Any]]()
    environment = {**os.environ, "HALFBEAT_API_KEY": "", **(variables or {})}
    command = [sys.executable, "-m", "halfbeat", "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stderr
        relay = threading.Thread(target=_relay, args=(process.stderr, logs))
        try:
            for line in process.stderr:
                if ready := re.match(r"Ready at http://(\S+)", line):
                    break
                sys.stderr.write(line)
            else:
                raise HalfbeatError("The server stopped before it was ready. Its message is above.")
            relay.start()
            server = ServerProcess(ready[1], process.pid, time.monotonic() - started, logs)
            while indexed and "--docs" in arguments and server.documents().get("indexing"):
                time.sleep(0.5)
            yield server
        finally:
            process.terminate()
            process.wait()
            if relay.is_alive():
                relay.join()
