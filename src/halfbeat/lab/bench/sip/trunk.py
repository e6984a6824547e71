"""A server of the benchmarks' own. It takes no config file, which could name a real provider."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

from halfbeat.lab.bench.server_process import ServerProcess, running_server
from halfbeat.lab.bench.sip.kamailio import PASSWORD


def as_trunk(port: int, **more: Any) -> dict[str, Any]:
    return {"listen": f"127.0.0.1:{port}", "allow": ["127.0.0.1"], **more}


def as_account(port: int) -> dict[str, Any]:
    return {"server": f"127.0.0.1:{port}", "user": "desk", "password_env": "SIP_PASSWORD"}


@contextmanager
def phone_server(settings: Mapping[str, Any], logged: bool = False) -> Iterator[ServerProcess]:
    with tempfile.TemporaryDirectory() as folder:
        log = {"call_log": {"url": f"sqlite:///{folder}/calls.db", "messages": False}} if logged else {}
        (config := Path(folder, "settings.json")).write_text(
            json.dumps({**settings, **log}), encoding="utf-8"
        )
        with running_server(["--config", str(config)], {"SIP_PASSWORD": PASSWORD}) as server:
            yield server


def logged_call(server: ServerProcess, number: str) -> dict[str, Any]:
    """The latest from that number, with its turns as `data`. Empty if there is none yet."""
    with httpx2.Client(base_url=f"http://{server.address}/v1/calls", trust_env=False, timeout=30) as client:
        calls = client.get(f"http://{server.address}/v1/calls", params={"caller": number}).json()["data"]
        return dict(client.get(calls[0]["id"]).json()) if calls else {}
