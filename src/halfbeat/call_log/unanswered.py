"""The questions that were declined, answered unsurely or rejected, grouped by meaning."""

from collections.abc import Collection, Sequence

import numpy as np
from sqlalchemy import Connection, bindparam, case, func, select

from halfbeat.call_log.database import Database
from halfbeat.call_log.entries import MISSED, Json
from halfbeat.call_log.grouping import QuestionMatcher
from halfbeat.call_log.queries import moment, page
from halfbeat.call_log.tables import misses, question_groups, turns
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job, Priority

EXAMPLES = 5
_WITH_TURNS = misses.join(turns, (misses.c.call_id == turns.c.call_id) & (misses.c.number == turns.c.number))
_MISSED = select(misses, turns.c.heard, turns.c.said).select_from(_WITH_TURNS)
_OF_GROUP = _MISSED.where(misses.c.group_id == bindparam("group"))
_NEWEST = _OF_GROUP.order_by(misses.c.at.desc()).limit(EXAMPLES)
_FIRST = _OF_GROUP.order_by(misses.c.at).limit(1)
_LATEST_GROUP = select(func.max(question_groups.c.id))


class QuestionGroups:
    """The models never run inside a transaction."""

    def __init__(self, database: Database, matcher: QuestionMatcher) -> None:
        self._database, self._matcher = database, matcher

    def group_next(self) -> bool:
        """Gives the oldest new question its group. False if there is none."""
        is_new = misses.c.group_id.is_(None)
        with self._database.reading() as connection:
            if not (row := connection.execute(_MISSED.where(is_new).order_by(misses.c.at).limit(1)).first()):
                return False
            latest = connection.scalar(_LATEST_GROUP)
        [(vector, group)] = self._matched([row.heard], Job(Priority.BACKGROUND))
        is_it = is_new & (misses.c.call_id == row.call_id) & (misses.c.number == row.number)
        with self._database.writing() as connection:
            # If another replica, or a deletion, has changed the groups meanwhile, it is matched again.
            if not connection.execute(select(misses).where(is_it)).first():
                return True
            if group is None and connection.scalar(_LATEST_GROUP) == latest:
                new = {"embedder": self._matcher.embedder.name, "vector": vector.astype("<f4").tobytes()}
                group = connection.scalar(question_groups.insert().returning(question_groups.c.id), new)
            if connection.scalar(select(question_groups.c.id).where(question_groups.c.id == group)):
                connection.execute(misses.update().where(is_it).values(group_id=group))
        return True

    def dismiss_like(self, questions: Sequence[str]) -> int:
        """Takes off the list the groups that hold one of these, or that it would join."""
        groups = {group for _, group in self._matched(questions, Job(Priority.REQUEST))}
        holding = select(misses.c.group_id).select_from(_WITH_TURNS).where(turns.c.heard.in_(questions))
        with self._database.reading() as connection:
            groups.update(connection.scalars(holding))
        with self._database.writing() as connection:
            return dismiss(connection, [group for group in groups if group is not None])

    def _matched(self, questions: Sequence[str], job: Job) -> list[tuple[Floats, int | None]]:
        """Each one's vector, and the group that it belongs in."""
        embedder, groups = self._matcher.embedder, question_groups.c
        with self._database.reading() as connection:
            rows = connection.execute(
                select(groups.id, groups.vector).where(groups.embedder == embedder.name)
            ).all()
        known = np.frombuffer(b"".join(row.vector for row in rows), "<f4").reshape(len(rows), embedder.width)

        def text_of(at: int) -> str:
            with self._database.reading() as connection:
                first = connection.execute(_FIRST, {"group": rows[at].id}).first()
            return first.heard if first else ""

        return [
            (vector, None if at is None else rows[at].id)
            for question, vector in zip(questions, embedder.many(questions, job), strict=True)
            for at in [self._matcher.match(question, vector, known, text_of, job)]
        ]


def dismiss(connection: Connection, groups: Collection[int]) -> int:
    """Returns how many questions have left the list."""
    connection.execute(question_groups.delete().where(question_groups.c.id.in_(groups)))
    return connection.execute(misses.delete().where(misses.c.group_id.in_(groups))).rowcount


def group_page(connection: Connection, limit: int, offset: int) -> Json:
    """Most asked first."""
    asked, last = func.count().label("asked"), func.max(misses.c.at).label("last")
    kinds = [func.count(case((misses.c.outcome == name, 1))).label(name) for name in MISSED]
    counted = select(misses.c.group_id, asked, last, *kinds, func.count().over().label("total"))
    counted = counted.where(misses.c.group_id.is_not(None)).group_by(misses.c.group_id)
    rows = connection.execute(counted.order_by(asked.desc(), last.desc()).limit(limit).offset(offset)).all()
    data = []
    for row in rows:
        if not (newest := connection.execute(_NEWEST, {"group": row.group_id}).all()):
            continue  # It has just been dismissed.
        first = connection.execute(_FIRST, {"group": row.group_id}).first() if row.asked > EXAMPLES else None
        examples = [
            {"call_id": each.call_id, "turn": each.number, "at": moment(each.at)}
            | {"question": each.heard, "said": each.said, "outcome": each.outcome}
            for each in newest
        ]
        data.append(
            {"id": row.group_id, "question": (first or newest[-1]).heard, "count": row.asked}
            | {name: getattr(row, name) for name in MISSED}
            | {"last_at": moment(row.last), "examples": examples}
        )
    groups = select(func.count(misses.c.group_id.distinct()))
    total = rows[0].total if rows else connection.execute(groups).scalar_one()
    return page(data, offset + len(rows) < total, total)
