"""Two machines on one: network namespaces that are joined by a cable and have no route out. Linux, as root.

The namespaces have no names, so the kernel removes them and all their processes when the script ends.
"""

import os
import subprocess
import sys
from pathlib import Path

HEAD, NODE = "10.77.0.1", "10.77.0.2"
_APART = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
_NODE = f"""
mount --bind "$0" "$1"; shift; echo; read plugged_in
ip link set lo up; ip address add {NODE}/24 dev to-head; ip link set to-head up
"$@" >&2; echo; exec sleep infinity
"""


def ip(arguments: str) -> None:
    subprocess.run(["ip", *arguments.split()], check=True)


def move_to_head() -> None:
    """Start this script again, as the first process of the head's namespaces."""
    if os.getpid() != 1:
        if sys.platform != "linux" or os.geteuid():
            raise SystemExit("This makes network namespaces, so run it on Linux, as root.")
        os.execvp(_APART[0], [*_APART, sys.executable, *sys.argv])
    ip("link set lo up")
    ip("link add name switch type bridge")  # It keeps the head's address once the node is gone.
    ip(f"address add {HEAD}/24 dev switch")
    ip("link set switch up")


def attempts_to_leave(pid: int) -> int:
    """How often the namespace of that process has been asked for an address that it has no route to."""
    lines = Path(f"/proc/{pid}/net/snmp").read_text("utf-8").splitlines()
    return int(dict(zip(lines[0].split(), lines[1].split(), strict=True))["OutNoRoutes"])


class SecondMachine:
    """Runs a command that starts its services. It sees `own_folder` in place of `folder`."""

    def __init__(self, command: list[str], folder: Path, own_folder: Path) -> None:
        own_folder.mkdir()
        shell = ["sh", "-ec", _NODE, str(own_folder), str(folder), *command]
        self._process = subprocess.Popen([*_APART, *shell], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._process.stdout.readline()
        self.pid, self._cable = self._process.pid, f"to-{self._process.pid}"
        ip(f"link add name {self._cable} type veth peer name to-head netns {self.pid}")
        ip(f"link set {self._cable} master switch up")
        self._process.stdin.write(b"\n")
        self._process.stdin.close()
        if not self._process.stdout.readline():
            raise SystemExit("The second machine did not start. Its message is above.")

    def lose_power(self) -> None:
        """The cable goes first, so that the head is told nothing, not even that a socket has closed."""
        ip(f"link set {self._cable} nomaster")
        self._process.kill()
        self._process.wait()
