"""How soon calls arrive again after the registrar has restarted, and forgotten every registration."""

import time

from halfbeat.lab.bench.measures import Report
from halfbeat.lab.bench.sip.kamailio import PASSWORD, free_udp_port, running_kamailio
from halfbeat.lab.bench.sip.phone import SipPhone
from halfbeat.lab.bench.sip.trunk import as_account, phone_server

# Each begins just after a renewal, which is the worst time. The second outlasts a request's timeout.
OUTAGES_SECONDS = 0, 65
LONGEST_SECONDS = 120


def bench_restart() -> Report:
    port, rows = free_udp_port(), []
    with phone_server({"sip": as_account(port) | {"domain": "shop.example"}}):
        for outage in (None, *OUTAGES_SECONDS):
            time.sleep(outage or 0)
            with running_kamailio(port):
                rows.append({"down_seconds": outage, "seconds_until_a_call_arrives": _until_answered(port)})
    return {"restarts": rows[1:]}


def _until_answered(port: int) -> float | None:
    started = time.monotonic()
    while (waited := time.monotonic() - started) < LONGEST_SECONDS:
        with SipPhone(port, "anonymous") as phone:
            if phone.invite_with_digest(PASSWORD).status_code == 200:
                return round(waited, 1)
        time.sleep(0.5)
    return None
