"""Short calls from SIPp, abandoned at every stage, with the server's seats and memory watched."""

import contextlib
import csv
import subprocess
import tempfile
import time
from pathlib import Path

from aiosipua.transaction import TIMER_H

from halfbeat.errors import HalfbeatError
from halfbeat.lab.bench.measures import Report
from halfbeat.lab.bench.server_process import ServerProcess
from halfbeat.lab.bench.sip.kamailio import find_program, free_udp_port
from halfbeat.lab.bench.sip.trunk import as_trunk, phone_server
from halfbeat.server.memory import TIDY_EVERY_SECONDS

CALLS_A_SECOND, TIMEOUT_SECONDS, WARM_UP_SHARE = 7, 2, 0.2
SDP = """Content-Type: application/sdp
Content-Length: [len]

v=0
o=- 1 1 IN IP4 [local_ip]
s=-
c=IN IP4 [media_ip]
t=0 0
m=audio [media_port] RTP/AVP 0
"""


def _send(method: str, number: int = 1, branch: str = "first", tagged: bool = False) -> str:
    return f"""<send{' retrans="500"' * (method != "ACK")}><![CDATA[
{method} sip:desk@[remote_ip]:[remote_port] SIP/2.0
Via: SIP/2.0/UDP [local_ip]:[local_port];branch=z9hG4bK-{branch}-[pid]-[call_number]
From: <sip:[local_port][call_number]@[local_ip]>;tag=[call_number]
To: <sip:desk@[remote_ip]>{"[peer_tag_param]" * tagged}
Call-ID: [call_id]
CSeq: {number} {method}
Contact: <sip:[local_ip]:[local_port]>
Max-Forwards: 70
{SDP if method == "INVITE" else "Content-Length: 0"}

]]></send>"""


def _expect(*statuses: int) -> str:
    return "".join(f'<recv response="{status}"/>' for status in statuses)


_RINGING = _send("INVITE") + _expect(100, 180)
_ANSWERED = _RINGING + _expect(200)
_BEGUN = _ANSWERED + _send("ACK", branch="ack", tagged=True)
_BYE = _send("BYE", 2, "bye", tagged=True) + _expect(200)
STAGES = {
    "vanishes after its INVITE": _send("INVITE") + _expect(100),
    "cancels while it rings": _RINGING + _send("CANCEL") + _expect(200, 487) + _send("ACK", tagged=True),
    "never acknowledges the answer": _ANSWERED,
    "hangs up at once": _BEGUN + _BYE,
    "hangs up in the greeting": _BEGUN + '<pause milliseconds="900"/>' + _BYE,
    "vanishes in the call": _BEGUN,
}


def bench_churn(count: int) -> Report:
    port = free_udp_port()
    settings = {"sip": as_trunk(port, timeout_seconds=TIMEOUT_SECONDS), "server": {"max_calls": 50}}
    with phone_server(settings) as server:
        _place(port, round(count * WARM_UP_SHARE))
        levels = [{"when": "after a warm-up", **_at_rest(server)}]
        stages = _place(port, count)
        levels.append({"when": f"after {count} more calls", **_at_rest(server)})
    return {"calls": stages, "server": levels}


def _place(port: int, count: int) -> list[Report]:
    """One SIPp for each stage, all at once."""
    if not (program := find_program("sipp")):
        raise HalfbeatError("This needs SIPp. On Debian, install the package sip-tester.")
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.ExitStack() as running:
            for at, steps in enumerate(STAGES.values()):
                scenario = f'<?xml version="1.0"?>\n<scenario>{steps}</scenario>'
                Path(folder, f"{at}.xml").write_text(scenario, encoding="utf-8")
                options = {
                    "-sf": f"{at}.xml",
                    "-m": max(len(range(at, count, len(STAGES))), 1),
                    "-rp": 1000 * len(STAGES) // CALLS_A_SECOND,
                    "-r": 1,
                    **dict.fromkeys(["-i", "-mi", "-ci"], "127.0.0.1"),
                    "-p": free_udp_port(),
                    "-mp": 40_000 + 10 * at,
                    "-recv_timeout": 10_000,
                    "-stf": f"{at}.csv",
                }
                words = (str(word) for pair in options.items() for word in pair)
                command = [program, f"127.0.0.1:{port}", "-nostdin", "-bind_local", "-trace_stat", *words]
                quiet = subprocess.DEVNULL
                running.enter_context(subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet))
        return [{"caller": name, **_outcome(Path(folder, f"{at}.csv"))} for at, name in enumerate(STAGES)]


def _outcome(statistics: Path) -> Report:
    *_, last = csv.DictReader(statistics.read_text(encoding="utf-8").splitlines(), delimiter=";")
    return {"n": int(last["TotalCallCreated"]), "as_scripted": int(last["SuccessfulCall(C)"])}


def _at_rest(server: ServerProcess) -> Report:
    """Once the last unanswered BYE has been given up, and memory has been trimmed."""
    time.sleep(TIMEOUT_SECONDS + TIMER_H + TIDY_EVERY_SECONDS)
    return {
        "seats_taken": round(server.metric("halfbeat_admitted", kind="calls")),
        "resident_mb": server.resident_mb(),
        "threads": len(list(Path(f"/proc/{server.pid}/task").iterdir())),
        "open_files": round(server.metric("process_open_fds")),
        "errors": sum(line["level"] == "error" for line in server.logs),
    }
