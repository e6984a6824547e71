"""A real `halfbeat serve` on loopback, as a child process."""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from halfbeat.errors import HalfbeatError


@dataclass(frozen=True)
class Server:
    address: str  # host:port
    pid: int
    ready_seconds: float

    def peak_resident_mb(self) -> int | None:
        """None on systems without /proc."""
        status = Path(f"/proc/{self.pid}/status")
        peak = re.search(r"VmHWM:\s+(\d+)", status.read_text()) if status.exists() else None
        return round(int(peak[1]) * 1024 / 1e6) if peak else None


@contextmanager
def running_server(arguments: Sequence[str] = ()) -> Iterator[Server]:
    started = time.monotonic()
    command = [sys.executable, "-m", "halfbeat", "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        relay = threading.Thread(target=sys.stderr.writelines, args=(process.stderr,))
        try:
            for line in process.stderr:
                if ready := re.match(r"Ready at http://(\S+)", line):
                    break
                sys.stderr.write(line)
            else:
                raise HalfbeatError("The server stopped before it was ready. Its message is above.")
            relay.start()
            yield Server(ready[1], process.pid, time.monotonic() - started)
        finally:
            process.terminate()
            process.wait()
            if relay.is_alive():
                relay.join()
