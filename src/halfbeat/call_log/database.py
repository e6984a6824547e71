"""Connections to SQLite or PostgreSQL, whose tables are brought up to date at first use."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine, inspect, make_url
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from halfbeat.call_log.tables import VERSION
from halfbeat.errors import CallLogError
from halfbeat.runtime import metrics
from halfbeat.runtime.packages import require
from halfbeat.settings.call_log import CallLogSettings, secret_in

log = logging.getLogger(__name__)
PATIENCE_SECONDS = 5
WRITE_LOCK = 0x68616C66  # Any number that other programs are unlikely to lock.
_MIGRATING = threading.Lock()  # Alembic keeps its state in modules.


class Database:
    """Each use has a connection of its own, so a database that was stopped or replaced is simply met anew."""

    def __init__(self, settings: CallLogSettings) -> None:
        self.file = settings.file and settings.file.expanduser().absolute()
        arguments: dict[str, object]
        if self.file:
            url = URL.create("sqlite", database=str(self.file))
            arguments = {"timeout": PATIENCE_SECONDS, "isolation_level": None}
            self.name = str(self.file)
        else:
            require("A call log in PostgreSQL", "psycopg")
            url = make_url(str(settings.url)).set(drivername="postgresql+psycopg")
            if settings.password_env:
                url = url.set(password=secret_in(settings.password_env, "password_env"))
            arguments = {
                "connect_timeout": PATIENCE_SECONDS,
                "tcp_user_timeout": 30_000,
                "keepalives_idle": 15,
            }
            place = url.host or url.query.get("host", "")
            self.name = f"postgresql://{place}:{url.port or url.query.get('port', 5432)}/{url.database}"
        self._engine = create_engine(url, poolclass=NullPool, connect_args=arguments, hide_parameters=True)
        self._is_ready = self._has_been_ready = False

    def reading(self) -> AbstractContextManager[Connection]:
        return self._opened(writes=False)

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction. Writers take turns, also across replicas, so each may read a row and change it."""
        return self._opened(writes=True)

    @contextmanager
    def _opened(self, writes: bool) -> Iterator[Connection]:
        try:
            if not (self._is_ready and (not self.file or self.file.exists())):
                self._prepare()
            with self._engine.begin() as connection:
                if writes:
                    self._lock(connection)
                yield connection
        except (DataError, IntegrityError):  # The record's fault, and not the database's.
            raise
        except (DBAPIError, OSError) as error:
            self._is_ready = False
            cause = str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]
            raise CallLogError(f"The call log at {self.name} cannot be used: {cause}.") from error

    def _lock(self, connection: Connection) -> None:
        if self.file:
            connection.exec_driver_sql("PRAGMA secure_delete = ON")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:  # A replica that freezes must not keep the lock.
            connection.exec_driver_sql(
                "SET LOCAL idle_in_transaction_session_timeout = '30s';"
                f"SET LOCAL lock_timeout = '{PATIENCE_SECONDS}s'; SELECT pg_advisory_xact_lock({WRITE_LOCK})"
            )

    def _prepare(self) -> None:
        if self.file and not self.file.exists():
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.touch(0o600)
            if self._has_been_ready:
                log.error("The call log at %s has been removed, so an empty one is begun.", self.name)
                metrics.LOG_FAILURES.labels("removed").inc()
        with self._engine.begin() as connection:
            if _version(connection) != VERSION:
                if self.file:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                self._lock(connection)
                self._migrate(connection)
        self._is_ready = self._has_been_ready = True

    def _migrate(self, connection: Connection) -> None:
        from alembic import command, config, util

        scripts = config.Config(attributes={"connection": connection})
        scripts.set_main_option(
            "script_location", str(Path(__file__).parent / "migrations").replace("%", "%%")
        )
        try:
            with _MIGRATING:
                command.upgrade(scripts, "head")
        except util.CommandError as error:
            raise CallLogError(
                f"The database at {self.name} has version {_version(connection)}, and this halfbeat knows "
                f"{VERSION}. Upgrade halfbeat, or give the call log a database of its own."
            ) from error


def _version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
