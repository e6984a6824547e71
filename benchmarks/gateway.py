"""The latency that halfbeat's gateway and LiteLLM's proxy each add in front of the same server.

    python benchmarks/gateway.py --litellm ENVIRONMENT

ENVIRONMENT is a virtual environment with `litellm[proxy]`. The server answers at once. In each round the same
request goes to it directly and through each gateway, in shuffled order, on connections that stay open.
"""

import http.client
import json
import math
import os
import random
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from page import command_line, ms, publish

from halfbeat.lab.bench.measures import Report, spread
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.bench.stand_in import stand_in
from halfbeat.routing.scoring import percentile

PROMPT = "The front desk is open from eight until six on weekdays, and guests sign in there. " * 24
REPLY = (
    "The front desk opens at eight in the morning and closes at six in the evening, from Monday to Friday."
)
WARM_UP_ROUNDS = 20
START_S = 600
KEY = f"sk-{secrets.token_hex(16)}"
LITELLM_VARIABLES = {
    # Each would otherwise be downloaded.
    **{
        f"LITELLM_LOCAL_{table}": "True"
        for table in (
            "MODEL_COST_MAP",
            "ANTHROPIC_BETA_HEADERS",
            "AUTOROUTER_PRESETS",
            "BLOG_POSTS",
            "POLICY_TEMPLATES",
        )
    },
    "HF_HUB_OFFLINE": "1",
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",
    "LITELLM_MASTER_KEY": KEY,
}


@contextmanager
def litellm_proxy(environment: Path, upstream: str, folder: Path) -> Iterator[str]:
    """With no database, cache, callbacks or logging: the least that it can be made to do."""
    model = {"model": "openai/stand-in", "api_base": upstream, "api_key": "none"}
    config = {
        "model_list": [{"model_name": "stand-in", "litellm_params": model}],
        "general_settings": {"disable_spend_logs": True},
    }
    (folder / "litellm.yaml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [str(environment / "bin/litellm"), "--config", "litellm.yaml", "--host", "127.0.0.1"]
    command += ["--telemetry", "False"]
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder), **LITELLM_VARIABLES}
    with subprocess.Popen(
        [*command, "--port", str(port)], cwd=folder, env=variables, stdout=subprocess.DEVNULL
    ) as process:
        try:
            for _ in range(START_S):
                if process.poll() is not None:
                    break
                with suppress(OSError):
                    socket.create_connection(("127.0.0.1", port)).close()
                    break
                time.sleep(1)
            if process.poll() is not None:
                raise SystemExit("LiteLLM stopped before it was ready. Its message is above.")
            yield f"127.0.0.1:{port}"
        finally:
            process.terminate()


def timed(connection: http.client.HTTPConnection, body: bytes, stream: bool) -> tuple[float, float]:
    """Milliseconds to the first and the last of the reply. Both are infinite if it is not the right one."""
    headers = {"content-type": "application/json", "authorization": f"Bearer {KEY}"}
    started = time.perf_counter()
    try:
        connection.request("POST", "/v1/chat/completions", body, headers)
        with connection.getresponse() as response:
            lines = [(time.perf_counter(), line) for line in response]
        ended = time.perf_counter()
        if stream:
            chunks = [(at, json.loads(line[5:])) for at, line in lines if line.startswith(b"data: {")]
            texts = [(at, one["delta"].get("content")) for at, chunk in chunks for one in chunk["choices"]]
        else:
            texts = [
                (ended, json.loads(b"".join(line for _, line in lines))["choices"][0]["message"]["content"])
            ]
    except (OSError, ValueError, LookupError, http.client.HTTPException):
        connection.close()
        return math.inf, math.inf
    if "".join(text or "" for _, text in texts) != REPLY:
        return math.inf, math.inf
    return (next(at for at, text in texts if text) - started) * 1000, (ended - started) * 1000


def compare(targets: dict[str, str], rounds: int, stream: bool, pause_s: float) -> list[Report]:
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in targets}
    shuffler = random.Random(0)
    with ExitStack() as stack:
        connections = {
            name: stack.enter_context(closing(http.client.HTTPConnection(address, timeout=30)))
            for name, address in targets.items()
        }
        for number in range(-WARM_UP_ROUNDS, rounds):
            messages = [{"role": "user", "content": f"{number}. {PROMPT}When is the desk open?"}]
            options = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
            body = json.dumps({"model": "stand-in", "messages": messages, **options}).encode()
            for name in shuffler.sample(list(targets), len(targets)):
                time.sleep(pause_s)  # So that what one gateway does after a reply is not charged to the next.
                times[name].append(timed(connections[name], body, stream))
    rows: list[Report] = []
    for side, measure in (
        [(0, "A stream's first token"), (1, "A whole stream")] if stream else [(1, "A reply")]
    ):
        taken = {name: [pair[side] for pair in times[name][WARM_UP_ROUNDS:]] for name in targets}
        direct = percentile(taken.pop("direct"), 50)
        added = {name: spread([one - direct for one in each]) for name, each in taken.items()}
        rows.append(
            {"": measure} | {name: " / ".join(map(ms, each.values())) for name, each in added.items()}
        )
    return rows


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--litellm", type=Path, required=True, metavar="ENVIRONMENT")
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--pause-ms", type=float, default=20, help="before each request")
    arguments = parser.parse_args()
    environment = arguments.litellm.absolute()
    if not (environment / "bin/litellm").exists():
        parser.error(f"{environment} has no bin/litellm. Install litellm[proxy] there.")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1.")
    asking = "from importlib.metadata import version; print(version('litellm'))"
    version = subprocess.check_output([environment / "bin/python", "-c", asking], text=True).strip()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        upstream = stack.enter_context(stand_in(REPLY)).url
        (config := folder / "halfbeat.toml").write_text(f'[endpoints.stand-in]\nbase_url = "{upstream}"\n')
        theirs = stack.enter_context(litellm_proxy(environment, upstream, folder))
        ours = stack.enter_context(running_server(["--no-docs", "--config", str(config)]))
        targets = {
            "direct": urlsplit(upstream).netloc,
            "halfbeat": ours.address,
            f"LiteLLM {version}": theirs,
        }
        rows = [
            row
            for stream in (False, True)
            for row in compare(targets, arguments.rounds, stream, arguments.pause_ms / 1000)
        ]
    publish("gateway", rows, f"Time added, as P50 / P95, n = {arguments.rounds}.", arguments.write)


if __name__ == "__main__":
    main()
