"""Spoiled requests and events, none of which may fail the server or leave it silent."""

import json
import random
import time
from collections import Counter

import httpx2
from websockets.sync.client import connect

from halfbeat.errors import HalfbeatError
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.load.capacity import serving
from halfbeat.lab.bench.load.mutations import spoiled_json, spoiled_text
from halfbeat.lab.bench.load.samples import CONTENT_TYPES, EVENTS, REQUESTS
from halfbeat.lab.bench.measures import Report, progress
from halfbeat.lab.bench.server_process import ServerProcess
from halfbeat.settings import Settings

ROUND = 50  # So many requests, then so many events on one call.
PATIENCE_SECONDS = 600  # Some spoiled prompts are valid, and thousands of tokens long.
_LAST_EVENT = json.dumps({"type": "conversation.item.retrieve", "item_id": "nothing", "event_id": "last"})


def bench_garbage(settings: Settings, count: int) -> Report:
    with serving(settings, {}) as server:
        started, (outcomes, faults) = time.monotonic(), thrown_at(server, count, 0)
        row = {
            **dict(sorted(outcomes.items())),
            "faults": len(faults),
            "seconds": round(time.monotonic() - started),
        }
    return {"machine": machine(), "garbage": [row], "details": faults}


def thrown_at(server: ServerProcess, count: int, seed: int) -> tuple[Counter[str], list[str]]:
    """How they were answered, and what went wrong. A hang or a crash raises an error."""
    rng, outcomes, faults, logged = random.Random(seed), Counter[str](), [], len(server.logs)
    with httpx2.Client(base_url=f"http://{server.address}", timeout=PATIENCE_SECONDS, trust_env=False) as web:
        for _ in progress(range(max(count // (2 * ROUND), 1)), "Sending"):
            for path, sample in rng.choices(REQUESTS, k=ROUND):
                body = spoiled_text(sample, rng) if isinstance(sample, str) else spoiled_json(sample, rng)
                headers = {"content-type": CONTENT_TYPES.get(path, "application/json")}
                try:
                    reply = web.post(path, content=body.encode(errors="surrogatepass"), headers=headers)
                except httpx2.TransportError as error:
                    raise HalfbeatError(f"No reply ({error}) from {path}: {body!r:.2000}") from error
                outcomes[f"{reply.status_code // 100}xx"] += 1
                if reply.is_server_error or (
                    reply.is_client_error and not reply.text.startswith('{"error":')
                ):
                    faults.append(f"{reply.status_code} from {path}: {body:.2000}")
            faults += _on_a_call(
                server.address, [spoiled_json(each, rng) for each in rng.choices(EVENTS, k=ROUND)]
            )
            outcomes["events"] += ROUND
    return outcomes, faults + [
        str(line.get("error")) for line in server.logs[logged:] if line["level"] == "error"
    ]


def _on_a_call(address: str, frames: list[str]) -> list[str]:
    faults = []
    with connect(f"ws://{address}/v1/realtime", proxy=None, max_size=None, max_queue=None) as socket:
        for frame in (*frames, _LAST_EVENT):
            socket.send(frame)
        while (error := json.loads(socket.recv(PATIENCE_SECONDS)).get("error", {})).get("event_id") != "last":
            faults += [error["message"]] if error.get("type") == "server_error" else []
    return faults
