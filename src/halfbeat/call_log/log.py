"""The call log. Calls leave records in the spool and never wait: threads of its own do the rest."""

import atexit
import hashlib
import logging
import time
from collections.abc import Iterator, Sequence
from typing import Self

from platformdirs import user_state_path
from sqlalchemy import ColumnElement, func, select, true

from halfbeat.call_log import changes, queries, search, unanswered
from halfbeat.call_log.chores import Chore
from halfbeat.call_log.database import Database
from halfbeat.call_log.delivery import EmailSender, Outbox, WebhookSender
from halfbeat.call_log.entries import Json, storable
from halfbeat.call_log.grouping import QuestionMatcher
from halfbeat.call_log.queries import CallFilter
from halfbeat.call_log.spool import Spool
from halfbeat.call_log.tables import calls, clips, deleted_calls, messages
from halfbeat.errors import CallLogError, InputError, NoCallLogError
from halfbeat.models.catalog import Catalog
from halfbeat.runtime import metrics
from halfbeat.settings import Settings

log = logging.getLogger(__name__)
AT_ONCE = 100  # Records or calls in one transaction.
SLOW_SECONDS = 2
CATCH_UP_SECONDS = {"saving": 0.1, "grouping": 0.5}  # How long a reader waits for a turn that has just ended.
CLOSING_SECONDS = 3
PAUSE_SECONDS = 0.15  # Between the steps of upkeep, so that other writers get their turn.


class CallLog:
    """Its readers block, and raise `CallLogError` while the database is down. `keep` does neither."""

    def __init__(self, settings: Settings, matcher: QuestionMatcher | None = None) -> None:
        if not settings.call_log.url:
            raise NoCallLogError
        self.settings, self._now = settings.call_log, settings.now
        self.database = database = Database(self.settings)
        name = hashlib.sha256(database.name.encode()).hexdigest()[:16]
        beside = database.file and database.file.with_name(f"{database.file.name}-spool")
        self.spool = Spool(self.settings.spool or beside or user_state_path("halfbeat") / "spool" / name)
        self._matcher = matcher or QuestionMatcher(Catalog(settings))
        self._groups = unanswered.QuestionGroups(database, self._matcher)
        self._going_on: set[str] = set()
        self._chores: dict[str, Chore] = {}
        self._must_erase = False

    def start(self) -> Self:
        """From now on it saves, groups, expires and delivers by itself."""
        _ = self._matcher.embedder  # Loading it later would put a gap in the calls' audio.
        outboxes = []
        if self.settings.email:
            outboxes.append(Outbox(self.database, "email", EmailSender(self.settings.email)))
        if self.settings.webhook:
            outboxes.append(Outbox(self.database, "webhook", WebhookSender(self.settings.webhook)))
        steps = {"saving": (self._save_some, 1), "grouping": (self._groups.group_next, 30)}
        steps |= {"upkeep": (self._tidy_some, 30), **{each.channel: (each.send_next, 2) for each in outboxes}}
        self._chores = {name: Chore(name, *step) for name, step in steps.items()}
        try:
            with self.database.reading():  # Migrations load a library, so they too come before any call.
                pass
        except CallLogError:
            pass  # The threads meet the same trouble, and report it.
        for chore in self._chores.values():
            chore.start()
        atexit.register(self.close)
        return self

    def close(self, seconds: float = CLOSING_SECONDS) -> None:
        """What cannot be saved or sent in that time is left for the next start."""
        atexit.unregister(self.close)
        for chore in self._chores.values():
            chore.wake()
            chore.wait(seconds / len(self._chores))
        for chore in self._chores.values():
            chore.stop(seconds / len(self._chores))
        self._chores = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def keep(self, record: Json, at_once: bool = True) -> None:
        """Once this returns, the record outlasts the process. Saving it `at_once` competes with a reply."""
        self.spool.add(record)
        call = record["call"]
        (self._going_on.discard if call["ending"] else self._going_on.add)(call["id"])
        metrics.LOG_WAITING.inc()
        if at_once:
            self._wake("saving")

    def calls(self, wanted: CallFilter | None = None, limit: int = 100, after: str = "") -> Json:
        self._catch_up("saving")
        with self.database.reading() as connection:
            return queries.call_page(connection, wanted or CallFilter(), limit, storable(after))

    def call(self, call_id: str) -> Json | None:
        self._catch_up("saving")
        with self.database.reading() as connection:
            row = queries.call_row(connection, storable(call_id))
            return queries.whole_calls(connection, [row])[0] if row else None

    def whole_calls(self, wanted: CallFilter | None = None) -> Iterator[Json]:
        """Newest first. No connection is held between batches, however slowly they are taken."""
        self._catch_up("saving")
        last = None
        while True:
            with self.database.reading() as connection:
                rows = queries.call_rows(connection, wanted or CallFilter(), AT_ONCE, last)
                batch = queries.whole_calls(connection, rows)
            yield from batch
            if len(rows) < AT_ONCE:
                return
            last = rows[-1]

    def clip(self, call_id: str, number: int, side: str) -> bytes | None:
        is_it = clips.c.call_id == storable(call_id), clips.c.number == number, clips.c.side == side
        with self.database.reading() as connection:
            wav: bytes | None = connection.scalar(select(clips.c.wav).where(*is_it))
        return wav

    def unanswered(self, limit: int = 100, offset: int = 0) -> Json:
        self._catch_up("saving", "grouping")
        with self.database.reading() as connection:
            return unanswered.group_page(connection, limit, offset)

    def dismiss(self, group_id: int) -> int:
        with self.database.writing() as connection:
            return unanswered.dismiss(connection, [group_id])

    def mended(self, questions: Sequence[str]) -> int:
        """These now have an answer, so the groups that mean the same leave the unanswered list."""
        self._catch_up("saving", "grouping")
        return self._groups.dismiss_like([*map(storable, questions)])

    def messages(self, done: bool | None = None, limit: int = 100, offset: int = 0) -> Json:
        self._catch_up("saving")
        which = true() if done is None else messages.c.done == done
        with self.database.reading() as connection:
            data = queries.found_messages(connection, which, limit, offset)
            total = connection.scalar(select(func.count()).select_from(messages).where(which)) or 0
        return queries.page(data, offset + len(data) < total, total)

    def mark_message(self, message_id: str, done: bool) -> Json | None:
        is_it = messages.c.id == storable(message_id)
        with self.database.writing() as connection:
            connection.execute(messages.update().where(is_it).values(done=done))
            return next(iter(queries.found_messages(connection, is_it)), None)

    def overview(self, days: int = 30) -> Json:
        self._catch_up("saving")
        with self.database.reading() as connection:
            return queries.overview(connection, self._now().date(), days) | {
                "waiting": len(self.spool.names())
            }

    def delete_call(self, call_id: str) -> int:
        return self._delete(calls.c.id == storable(call_id))

    def delete_caller(self, caller: str) -> int:
        if not search.caller_key(caller := storable(caller).strip()):
            raise InputError("The caller's number is empty. Give it as the call log shows it.")
        return self._delete(queries.from_caller(caller))

    def _delete(self, which: ColumnElement[bool]) -> int:
        while self._save_some():
            pass
        deleted, count = 0, AT_ONCE
        while count == AT_ONCE:
            with self.database.writing() as connection:
                deleted += (count := changes.delete(connection, which, AT_ONCE, for_good=True))
        if deleted:
            self._must_erase = True
            while self._erase_some() and not self._chores:
                pass
            self._wake("upkeep")
        return deleted

    def _wake(self, *names: str) -> None:
        for chore in filter(None, map(self._chores.get, names)):
            chore.wake()

    def _catch_up(self, *names: str) -> None:
        steps = {"saving": self._save_some, "grouping": self._groups.group_next}
        for name in names:
            if chore := self._chores.get(name):
                chore.wait(CATCH_UP_SECONDS[name])
            else:
                while steps[name]() or (name == "saving" and self._expire_some()):
                    pass

    def _save_some(self) -> bool:
        metrics.LOG_WAITING.set(len(waiting := self.spool.names()))
        if not (names := waiting[:AT_ONCE]):
            return False
        records, started = [*filter(None, map(self.spool.read, names))], time.monotonic()
        self._save(records)
        self.spool.remove(names)
        metrics.LOG_WRITES.observe(seconds := time.monotonic() - started)
        if seconds > SLOW_SECONDS:
            log.warning("The call log at %s is slow: a write took %.1f s.", self.database.name, seconds)
        self._wake("grouping")
        if any(each.get("messages") or each.get("call", {}).get("ending") for each in records):
            self._wake("email", "webhook")
        return True

    def _save(self, records: Sequence[Json]) -> None:
        try:
            with self.database.writing() as connection:
                changes.save(connection, records, self.settings)
        except CallLogError:
            raise
        except Exception:  # One bad record must not hold back all that follow it.
            if len(records) == 1:
                log.exception("The call log dropped a record that it cannot save.")
                metrics.LOG_FAILURES.labels("dropped").inc()
                return
            for record in records:
                self._save([record])

    def _tidy_some(self) -> bool:
        if self._expire_some() or self._erase_some():
            time.sleep(PAUSE_SECONDS)
            return True
        with self.database.writing() as connection:
            changes.note_going_on(connection, [*self._going_on])
            connection.execute(deleted_calls.delete().where(deleted_calls.c.at < self._oldest - 86_400))
        self.spool.remove_abandoned()
        return False

    @property
    def _oldest(self) -> float:
        return time.time() - self.settings.keep_days * 86_400

    def _expire_some(self) -> bool:
        is_old = calls.c.started_at < self._oldest
        with self.database.reading() as connection:
            if not connection.scalar(select(calls.c.id).where(is_old).limit(1)):
                return False
        with self.database.writing() as connection:
            changes.delete(connection, is_old, AT_ONCE, for_good=False)
        self._must_erase = True
        return True

    def _erase_some(self) -> bool:
        if self._must_erase:
            with self.database.writing() as connection:
                self._must_erase = not search.erase_forgotten(connection)
        return self._must_erase
