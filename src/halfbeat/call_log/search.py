"""Finding calls by their words, in each database's own full-text index, and callers by their number."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Connection, cast, func, literal_column, or_, select
from sqlalchemy.dialects.postgresql import TSQUERY

from halfbeat.call_log.tables import call_words, calls

LONGEST_WORD, MOST_WORDS = 40, 20_000
NATIONAL_DIGITS = 9  # With fewer, the end of a number could be another caller's.


def _words(text: str) -> list[str]:
    """Once each, with no capitals or accents, so that both databases split them alike."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return [*dict.fromkeys(word[:LONGEST_WORD] for word in re.findall(r"[^\W_]+", plain))][:MOST_WORDS]


def index_calls(connection: Connection, texts: dict[int, str]) -> None:
    """`texts` has all the words of each call, by its serial."""
    forget_calls(connection, texts)
    rows = [{"rowid": serial, "words": " ".join(_words(text))} for serial, text in texts.items()]
    if connection.dialect.name == "sqlite":
        connection.execute(call_words.insert(), rows)
    else:
        connection.exec_driver_sql("INSERT INTO call_words VALUES (%(rowid)s, %(words)s::tsvector)", rows)


def forget_calls(connection: Connection, serials: Iterable[int]) -> None:
    connection.execute(call_words.delete().where(call_words.c.rowid.in_(list(serials))))


def erase_forgotten(connection: Connection) -> bool:
    """SQLite's index holds deleted words until it is merged. Merges a little, and says if that was all."""
    if connection.dialect.name != "sqlite":
        return True
    before = connection.exec_driver_sql("SELECT total_changes()").scalar_one()
    connection.exec_driver_sql("INSERT INTO call_words(call_words, rank) VALUES ('merge', -30)")
    return bool(connection.exec_driver_sql("SELECT total_changes()").scalar_one() - before < 2)


def has_words(connection: Connection, query: str) -> ColumnElement[bool]:
    """Whether a call has a word that starts with each of the query's."""
    if not (words := _words(query)):
        return calls.c.serial.is_(None)
    found = select(call_words.c.rowid)
    if connection.dialect.name == "sqlite":
        matches = literal_column(call_words.name).op("MATCH")(" ".join(f'"{word}"*' for word in words))
        # The sum keeps SQLite to the order of time. It would otherwise fetch and sort every match.
        return (calls.c.serial + 0).in_(found.where(matches))
    wanted = cast(" & ".join(f"{word}:*" for word in words), TSQUERY)
    return calls.c.serial.in_(found.where(call_words.c.words.op("@@")(wanted)))


def caller_key(caller: str) -> str:
    """A phone number's digits, without the zeros that lead it when it is dialled."""
    if re.fullmatch(r"[\d\s()+./-]+", caller):
        return re.sub(r"\D", "", caller).lstrip("0") or caller
    return caller.strip().casefold()


def is_caller(column: ColumnElement[Any], caller: str) -> ColumnElement[bool]:
    """Either number may lack the country's code."""
    key = caller_key(caller)
    if not key.isdecimal() or len(key) < NATIONAL_DIGITS:
        return column == key
    shorter = [key[cut:] for cut in range(4) if len(key) - cut >= NATIONAL_DIGITS]
    return or_(column.in_(shorter), column.endswith(key) & (func.length(column) <= len(key) + 3))
