"""Speech streams, each played as it comes."""

import http.client
import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from halfbeat.documents.files import HANDBOOK, read_passages
from halfbeat.settings import PROTOCOL_RATE

BUFFER_SECONDS = 0.08  # What a player holds before it starts.
STARTS_OVER_SECONDS = 2


@dataclass(frozen=True)
class StreamResult:
    status: int
    first_ms: float  # Until the first audio, or the refusal.
    seconds: float = 0
    underruns: int = 0


def texts(count: int, words: int) -> list[str]:
    passages = (passage.text for file in sorted(HANDBOOK.glob("*.md")) for passage in read_passages(file))
    everything = " ".join(passages).split() * (count * words // 1_000 + 1)
    return [" ".join(everything[at * words : (at + 1) * words]) for at in range(count)]


def listen(address: str, text: str) -> StreamResult:
    connection, started = http.client.HTTPConnection(address, timeout=120), time.monotonic()
    body = json.dumps({"input": text, "response_format": "pcm"})
    connection.request("POST", "/v1/audio/speech", body, {"content-type": "application/json"})
    with connection.getresponse() as response:
        if response.status != 200:
            return StreamResult(response.status, (time.monotonic() - started) * 1000)
        first_ms, total, dry_at, underruns = 0.0, 0.0, 0.0, 0
        while piece := response.read1(2**16):
            now, seconds = time.monotonic(), len(piece) / 2 / PROTOCOL_RATE
            first_ms, underruns = first_ms or (now - started) * 1000, underruns + (0 < dry_at < now)
            dry_at, total = (dry_at if now <= dry_at else now + BUFFER_SECONDS) + seconds, total + seconds
    return StreamResult(200, first_ms, total, underruns)


def listen_together(address: str, said: Sequence[str]) -> list[StreamResult]:
    def listener(at: int) -> StreamResult:
        time.sleep(STARTS_OVER_SECONDS * at / len(said))
        return listen(address, said[at])

    with ThreadPoolExecutor(len(said)) as pool:
        return list(pool.map(listener, range(len(said))))
