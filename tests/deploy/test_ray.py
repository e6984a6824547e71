"""A real Ray cluster on loopback."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import pytest
import yaml
from realtime_line import PRICE, dial, words_of
from server.webrtc.phone import SDP, Phone, on_the_phone
from waiting import eventually
from websockets.exceptions import ConnectionClosed, InvalidStatus

from halfbeat.lab.bench.server_process import running_server

pytest.importorskip("ray")
import psutil  # Ray brings it.


@pytest.fixture(scope="module")
def replicated(tmp_path_factory):
    (config := tmp_path_factory.mktemp("ray") / "halfbeat.toml").write_text("[server]\nmax_calls = 2\n")
    with running_server(["--replicas", "2", "--config", str(config)]) as server:
        yield server


def replicas(server):
    found = set()
    for process in psutil.Process(server.pid).children(recursive=True):
        with suppress(psutil.Error):
            found |= {process.pid} if "halfbeat:Replica" in " ".join(process.cmdline()) else set()
    return found


def filled(server, held):
    """As many calls at once as both replicas have seats. None may be refused."""
    assert eventually(lambda: server.metric("halfbeat_admitted") == 0)
    with ThreadPoolExecutor(4) as callers:
        return list(callers.map(lambda _: held.enter_context(dial(server)), range(4)))


def answers(line):
    with suppress(ConnectionClosed):
        return words_of(line.write(PRICE)).startswith("A day pass costs $28")
    return False


def test_work_is_spread_by_fill_and_bench_rag(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "halfbeat", *arguments, "--replicas", "2"]
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout

    (tmp_path / "order.txt").write_text("COUNT: [integer]")
    (tmp_path / "rows.csv").write_text("text\n" + "".join(f"I want {n} lattes\n" for n in range(2, 8)))
    run("fill", "order.txt", "--input", "rows.csv", "--out", "out.jsonl")
    records = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [record["values"]["COUNT"] for record in records] == [*range(2, 8)]
    run("bench", "rag", "--model", "worker", "--lengths", "250", "--count", "4", "--out", "profile.json")
    profile = json.loads((tmp_path / "profile.json").read_text())
    assert "2 processes" in profile["machine"] and any(
        each["f1"] for each in profile["trials"][-1]["samples"]
    )


def test_the_cluster_talks_only_to_loopback(replicated):
    processes = psutil.Process(replicated.pid).children(recursive=True)
    assert not any("dashboard.py" in " ".join(process.cmdline()) for process in processes)
    ends = {
        end.ip
        for each in processes
        for link in each.net_connections()
        for end in (link.laddr, link.raddr)
        if end
    }
    assert {end.removeprefix("::ffff:") for end in ends} <= {"127.0.0.1", "::1"}


def test_secrets_hang_ups_and_metrics_hold_across_replicas(replicated):
    with httpx2.Client(base_url=f"http://{replicated.address}", timeout=120, trust_env=False) as web:
        secret = web.post(
            "/v1/realtime/client_secrets", json={"session": {"instructions": "Be brief."}}
        ).json()
        headers, offer = {"Authorization": f"Bearer {secret['value']}"}, on_the_phone(Phone.offer)
        for _ in range(6):
            with dial(replicated, additional_headers=headers) as line:
                assert line.session["instructions"] == "Be brief."
            assert eventually(
                lambda: (
                    (placed := web.post("/v1/realtime/calls", content=offer, headers=SDP)).is_success
                    and web.post(f"{placed.headers['location']}/hangup").is_success
                ),
                10,
            )
        assert web.get("/v1/models", headers={"Origin": "https://other.example"}).status_code == 403
    assert eventually(lambda: replicated.metric("halfbeat_capacity", kind="calls") == 4)


def test_a_killed_replica_spares_the_others_calls_and_returns(replicated):
    with ExitStack() as held:
        lines, before = filled(replicated, held), replicas(replicated)
        with pytest.raises(InvalidStatus, match="429"), dial(replicated):
            pass
        os.kill(killed := min(before), signal.SIGKILL)
        assert sorted(map(answers, lines)) == [False, False, True, True]
    with ExitStack() as held:
        lines = []

        def is_full_again():
            with suppress(InvalidStatus):  # Until the new replica is ready.
                lines.extend([held.enter_context(dial(replicated))] if len(lines) < 4 else [])
            return len(lines) == 4

        assert eventually(is_full_again, 240) and all(map(answers, lines))
    assert len(before) == len(after := replicas(replicated)) == 2 and killed not in after


def test_sigterm_lets_a_call_finish(replicated):
    """It ends the module's cluster, and so comes last."""
    assert eventually(lambda: replicated.metric("halfbeat_admitted") == 0)
    with dial(replicated) as line:
        os.kill(replicated.pid, signal.SIGTERM)
        assert eventually(lambda: len(replicas(replicated)) == 1)
        assert answers(line)
    assert eventually(lambda: os.waitid(os.P_PID, replicated.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))


def test_the_config_for_a_cluster_builds_the_application():
    from ray.serve.schema import ServeDeploySchema

    from halfbeat.deploy import replicas

    config = yaml.safe_load((Path(__file__).parents[2] / "examples" / "ray-serve.yaml").read_text())
    [app] = ServeDeploySchema.model_validate(config).applications
    assert app.import_path == f"{replicas.__name__}:application"
    assert replicas.application(app.args)._bound_deployment.num_replicas == 2
