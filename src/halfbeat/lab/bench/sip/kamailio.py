"""Kamailio on loopback, as a registrar and proxy that asks everyone for a digest."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from halfbeat.errors import HalfbeatError

PASSWORD = "loopback-only"
CONFIG = """#!KAMAILIO
children=1
disable_tcp=yes
auto_aliases=no
use_dns_cache=no
listen=udp:127.0.0.1:{port}
{modules}
modparam("registrar", "min_expires", {least_expires})
modparam("registrar", "min_expires_mode", 1)

request_route {{
    if (has_totag() && loose_route()) {{ t_relay(); exit; }}
    if (is_method("CANCEL|ACK")) {{ if (t_check_trans()) t_relay(); exit; }}
    if (t_precheck_trans()) {{ t_check_trans(); exit; }}
    t_check_trans();
    if (!pv_auth_check("$fd", "{password}", "0", "1")) {{ auth_challenge("$fd", "1"); exit; }}
    consume_credentials();
    if (is_method("REGISTER")) {{ save("location"); exit; }}
    if (!lookup("location")) {{ sl_send_reply("404", "Not Found"); exit; }}
    record_route();
    t_relay();
}}
"""
MODULES = "tm", "tmx", "sl", "rr", "pv", "usrloc", "registrar", "textops", "siputils", "auth"


def find_program(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


def free_udp_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running_kamailio(port: int, least_expires: int = 60) -> Iterator[None]:
    """Every user has the same password. It keeps registrations in memory, so a restart forgets them."""
    if not (program := find_program("kamailio")):
        raise HalfbeatError("This needs Kamailio. On Debian, install the package kamailio.")
    modules = "\n".join(f'loadmodule "{name}.so"' for name in MODULES)
    with tempfile.TemporaryDirectory() as folder:
        text = CONFIG.format(port=port, modules=modules, password=PASSWORD, least_expires=least_expires)
        (config := Path(folder, "kamailio.cfg")).write_text(text, encoding="utf-8")
        command = [program, "-DD", "-E", "-f", str(config), "-Y", folder, "-w", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                while not _is_taken(port):
                    if process.poll() is not None:
                        raise HalfbeatError("Kamailio did not start. Its message is above.")
                    time.sleep(0.02)
                yield
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # It has children.
        while _is_taken(port):
            time.sleep(0.02)


def _is_taken(port: int) -> bool:
    return f" 0100007F:{port:04X} 00000000:0000 " in Path("/proc/net/udp").read_text(encoding="ascii")
