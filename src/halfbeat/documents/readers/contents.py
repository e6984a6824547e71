"""What a reader returns or raises, and the limits that keep one file from harming the rest."""

from dataclasses import dataclass, field

from halfbeat.documents.outline import Block

MAX_UNPACKED_MEGABYTES = 50
MAX_STREAM_MEGABYTES = 200  # One page of a colour scan can unpack to 100.
MAX_CHARACTERS = 5_000_000
MAX_XML_TAGS = 2_000_000
MAX_HTML_ELEMENTS = 200_000
MAX_NESTING = 256  # Also the XML parser's own limit.
MAX_CELLS = 200_000
MAX_WORD_CHARACTERS = 200
MAX_PAGES = 2_000
MAX_SCANNED_PAGES = 50


@dataclass(frozen=True)
class FileContents:
    blocks: list[Block]
    title: str = ""
    skipped: list[str] = field(default_factory=list)  # For each part that was left out, a sentence on why.
    sheets: list[dict[tuple[int, int], str]] = field(default_factory=list)  # A workbook's cells, from 0.


class UnreadableError(Exception):
    """Its message goes on from the file's name."""


class TooDeepError(UnreadableError):
    def __init__(self, limit: int = MAX_NESTING) -> None:
        super().__init__(f"is nested deeper than the limit of {limit} levels. Save a simpler copy.")


def check_limit(count: float, limit: int, unit: str, verb: str = "has") -> None:
    if count > limit:
        raise UnreadableError(f"{verb} more than the limit of {limit:,} {unit}. Split it into smaller files.")
