"""A real PostgreSQL on loopback by default, in a folder of its own, that can be stopped and started."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from halfbeat.errors import SettingError


def postgres_programs() -> Path | None:
    """Debian keeps them off the PATH."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return Path(found).resolve().parent if found else None


class PostgresProcess:
    def __init__(self, programs: Path, folder: Path, host: str) -> None:
        self._programs, self._folder, self._host = programs, folder, host
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        with socket.create_server((host, 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"postgresql://halfbeat@{host}:{self._port}/postgres"
        self._run(
            "initdb", "--no-sync", "--auth=trust", "--username=halfbeat", "--encoding=UTF8", "--no-locale"
        )
        (folder / "data" / "pg_hba.conf").write_text("host all all samenet trust\n", "utf-8")
        self.is_running = False

    def start(self) -> None:
        options = f"-p {self._port} -c listen_addresses={self._host} -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--log", str(self._folder / "log"), "-o", options)
        self.is_running = True

    def stop(self) -> None:
        self._run("pg_ctl", "stop", "--mode=fast")
        self.is_running = False

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self._programs / program), "-D", str(self._folder / "data"), *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=self._user, cwd=self._folder)


@contextmanager
def running_postgres(host: str = "127.0.0.1") -> Iterator[PostgresProcess]:
    if not (programs := postgres_programs()):
        raise SettingError("This needs PostgreSQL's pg_ctl and initdb. Install its server.")
    with tempfile.TemporaryDirectory() as folder:
        (server := PostgresProcess(programs, Path(folder), host)).start()
        try:
            yield server
        finally:
            if server.is_running:
                server.stop()
