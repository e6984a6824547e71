"""llama.cpp's server on loopback, with as many threads as halfbeat has."""

import argparse
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from halfbeat.runtime.scheduler import thread_count

START_SECONDS = 120


def add_llama_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--server", type=Path, required=True, help="llama.cpp's llama-server.")
    parser.add_argument("--gguf", type=Path, required=True, help="SmolLM2-360M-Instruct as Q8_0.")


@contextmanager
def running_llama(server: Path, gguf: Path) -> Iterator[httpx2.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [server, "--model", gguf, "--host", "127.0.0.1", "--port", port, "--offline"]
    command += ["--threads", thread_count(), "--parallel", 1, "--ctx-size", 2048]
    command += ["--n-gpu-layers", 0, "--cache-ram", 0, "--log-verbosity", 1]
    with (
        subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as process,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            until = time.monotonic() + START_SECONDS
            while not _is_ready(client):
                if process.poll() is not None or time.monotonic() > until:
                    raise SystemExit("llama-server did not start. Check --server and --gguf.")
                time.sleep(0.2)
            yield client
        finally:
            process.terminate()


def _is_ready(client: httpx2.Client) -> bool:
    with suppress(httpx2.TransportError):
        return client.get("/health").is_success
    return False
