"""The questions that were declined, answered unsurely or rejected, grouped by meaning."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from sqlalchemy import Connection, bindparam, case, func, select

from halfbeat.call_log.database import Database
from halfbeat.call_log.entries import MISSED, Json
from halfbeat.call_log.queries import moment, page
from halfbeat.call_log.tables import misses, question_groups, turns
from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job, Priority

LEAST_SIMILARITY = 0.65  # To a group's first question, as a cosine.
EXAMPLES, GROUPED_AT_ONCE = 5, 50
_WITH_TURNS = misses.join(turns, (misses.c.call_id == turns.c.call_id) & (misses.c.number == turns.c.number))
_OF_GROUP = (
    select(misses.c.call_id, misses.c.number, misses.c.at, misses.c.outcome, turns.c.heard, turns.c.said)
    .select_from(_WITH_TURNS)
    .where(misses.c.group_id == bindparam("group"))
)
_NEWEST, _FIRST = (
    _OF_GROUP.order_by(misses.c.at.desc()).limit(EXAMPLES),
    _OF_GROUP.order_by(misses.c.at).limit(1),
)


class QuestionGroups:
    def __init__(self, database: Database, embedder: Callable[[], Embedder]) -> None:
        self._database, self._embedder = database, embedder

    def group_some(self) -> bool:
        """Gives new questions their groups. False once there are none left."""
        ungrouped = select(misses.c.call_id, misses.c.number, turns.c.heard).select_from(_WITH_TURNS)
        ungrouped = ungrouped.where(misses.c.group_id.is_(None)).order_by(misses.c.at).limit(GROUPED_AT_ONCE)
        with self._database.reading() as connection:
            texts = [*dict.fromkeys(row.heard for row in connection.execute(ungrouped))]
        if not texts:
            return False
        vectors = dict(zip(texts, self._embedder().many(texts, Job(Priority.BACKGROUND)), strict=True))
        with self._database.writing() as connection:
            ids, known = self._known(connection)
            # Read again, since another replica may have grouped them meanwhile.
            for row in connection.execute(ungrouped).all():
                if (vector := vectors.get(row.heard)) is None:
                    continue
                if (at := nearest_group(known, vector)) is None:
                    new = {"embedder": self._embedder().name, "vector": vector.astype("<f4").tobytes()}
                    ids.append(connection.execute(question_groups.insert(), new).inserted_primary_key[0])  # type: ignore[index]
                    at, known = len(known), np.vstack([known, vector])
                is_it = (misses.c.call_id == row.call_id) & (misses.c.number == row.number)
                connection.execute(misses.update().where(is_it).values(group_id=ids[at]))
        return True

    def dismiss_like(self, questions: Sequence[str]) -> int:
        """Takes off the list the groups that hold one of these, or that it would join."""
        vectors = self._embedder().many(questions, Job(Priority.REQUEST))
        holding = select(misses.c.group_id).select_from(_WITH_TURNS).where(turns.c.heard.in_(questions))
        with self._database.writing() as connection:
            ids, known = self._known(connection)
            joined = {ids[at] for vector in vectors if (at := nearest_group(known, vector)) is not None}
            return dismiss(connection, joined | {*connection.scalars(holding)} - {None})

    def _known(self, connection: Connection) -> tuple[list[int], Floats]:
        groups, embedder = question_groups.c, self._embedder()
        ours = groups.embedder == embedder.name
        rows = connection.execute(select(groups.id, groups.vector).where(ours)).all()
        vectors = np.frombuffer(b"".join(row.vector for row in rows), "<f4")
        return [row.id for row in rows], vectors.reshape(len(rows), embedder.width)


def nearest_group(known: Floats, vector: Floats) -> int | None:
    nearness = similarities(known, vector)
    return int(nearness.argmax()) if len(known) and nearness.max() >= LEAST_SIMILARITY else None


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
    total = rows[0].total if rows else connection.scalar(select(func.count(misses.c.group_id.distinct())))
    return page(data, offset + len(rows) < total, total)
