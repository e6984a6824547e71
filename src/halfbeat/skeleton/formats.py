"""JSON Schema's string formats, each read from a stretch of text into its standard spelling."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from ipaddress import ip_address

from halfbeat.values.dictation import with_written_emails
from halfbeat.values.durations import iso_duration
from halfbeat.values.times import with_written_times

WITH_OFFSET = r"(?:Z|[-+]\d\d:\d\d)$"  # What RFC 3339 asks of a date and time.
_LONGEST = 2100
_TIME = re.compile(
    r"""(?<![\d:/.])(?P<hour>\d{1,2})
        (?:(?::|\.(?=\d\d\s?[ap]\.?m))(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?|(?=\s?[ap]\.?m\b))
        \s?(?:(?P<half>[ap])\.?m\b\.?)?
        \s?(?:(?:utc|gmt|(?(second)|(?=\+)))  # 9:00-10:00 is a range.
              (?P<sign>[-+])(?P<hours>0\d|1[0-4]):?(?P<minutes>00|30|45)
            | (?P<utc>z|utc|gmt)\b)?""",
    re.X | re.I,
)
_HOST = r"(?:[^\W_](?:[\w-]{0,61}[^\W_])?\.)+[^\W\d_]{2,}"


def split_time(text: str) -> tuple[str, str] | None:
    """The one time of day as HH:MM:SS, with its offset only if it has one, and the rest of the text."""
    text = re.sub(r"\b(noon|midday)\b", "12 pm", text.lower()).replace("midnight", "12 am")
    found = list(_TIME.finditer(text := with_written_times(text)))
    if len(found) != 1:
        return None
    [time] = found
    hour = int(time["hour"])
    if hour > 23 or (time["half"] == "a" and hour > 12):
        return None
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    offset = f"{time['sign']}{time['hours']}:{time['minutes']}" if time["sign"] else "Z" * bool(time["utc"])
    clock = f"{hour:02}:{time['minute'] or '00'}:{time['second'] or '00'}{offset}"
    return clock, f"{text[: time.start()].removesuffix('t')} {text[time.end() :]}"


def spellings_of_moment(iso: str, zone: tzinfo | None = None) -> list[str]:
    """As it is, then in UTC, for a slot that wants an offset. With no `zone`, it is the machine's."""
    try:
        moment = datetime.fromisoformat(iso)
        moment = moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
        return [iso, moment.isoformat().replace("+00:00", "Z")]
    except (ValueError, OverflowError, OSError):
        return [iso]


def _time(text: str) -> str | None:
    found = split_time(text)
    return found[0] if found else None


def _only(pattern: str) -> Callable[[str], str | None]:
    compiled = re.compile(pattern, re.I)

    def read(text: str) -> str | None:
        found = compiled.findall(text[:_LONGEST])
        return found[0] if len(found) == 1 and len(text) <= _LONGEST else None

    return read


def _address(version: int) -> Callable[[str], str | None]:
    def read(text: str) -> str | None:
        try:
            return text if ip_address(text).version == version else None
        except ValueError:
            return None

    return read


_email = _only(rf"(?<![\w.+'-])\w[\w+'-]*(?:\.[\w+'-]+)*@{_HOST}")
READERS: dict[str, Callable[[str], str | None]] = {
    "time": _time,
    "duration": iso_duration,
    "email": lambda text: _email(text) or _email(with_written_emails(text[: _LONGEST + 1])),
    "uri": _only(r"\b(?:[a-z][a-z\d+.-]{0,30}://|mailto:|urn:|tel:)[^\s<>\"]+"),
    "uuid": _only(r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b"),
    "hostname": _only(rf"^{_HOST}$|^[a-z\d][a-z\d-]{{0,62}}$"),
    "ipv4": _address(4),
    "ipv6": _address(6),
}
FORMATS = frozenset((*READERS, "date-time"))
