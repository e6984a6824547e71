"""Lists the documents under a path. It is quick, and whatever it cannot list it reports."""

import os
import stat
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from halfbeat.documents.formats import READERS


@dataclass(frozen=True)
class Document:
    file: str  # Where its bytes are, as an absolute path.
    label: str  # What messages call it: its path as the operator gave it, or its address.
    stamp: tuple[int, ...] = ()  # It changes whenever the file does.
    url: str = ""


@dataclass(frozen=True)
class Problem:
    name: str
    reason: str  # Whole sentences that say what it is about.


@dataclass(frozen=True)
class Inventory:
    """Names are those that an answer's sources have: a path from the documents' folder, or an address."""

    documents: dict[str, Document] = field(default_factory=dict)
    others: dict[str, Document] = field(default_factory=dict)  # Files of other types.
    problems: list[Problem] = field(default_factory=list)
    # What is there but cannot be looked at, so that what was read from it is not taken for removed.
    closed: dict[str, Problem] = field(default_factory=dict)

    def __add__(self, other: "Inventory") -> "Inventory":
        return Inventory(
            self.documents | other.documents,
            self.others | other.others,
            self.problems + other.problems,
            self.closed | other.closed,
        )

    def hiding(self, name: str) -> Problem | None:
        above = (each for each in self.closed if not each or f"{name}/".startswith(f"{each}/"))
        return next(map(self.closed.get, above), None)


def unreadable(label: object, error: OSError) -> str:
    remedy = "Give your user read access to it" if isinstance(error, PermissionError) else "Check the path"
    return f"{label} cannot be read: {(error.strerror or str(error)).lower()}. {remedy}."


def as_text(name: str) -> str:
    """A file's name need not be Unicode, and everything that shows it needs that."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def list_folder(path: Path, shown: Path | None = None) -> Inventory:
    """`path` is a folder or one file. Messages call it `shown`."""
    found, root, label = Inventory(), str(path.absolute()), as_text(str(shown or path))
    listed: dict[str, str] = {}
    waiting = deque([("", root, label)])
    while waiting:
        name, file, label = waiting.popleft()
        try:
            status = os.stat(file)  # noqa: PTH116  # Making a Path would double the time of a look.
            if not stat.S_ISDIR(status.st_mode):
                _add_file(found, name or as_text(path.name), file, label, status)
            elif reason := _why_not_to_enter(real := os.path.realpath(file), listed):
                found.problems.append(Problem(name, f"{label} is a link to {reason}, so it is not followed."))
            else:
                listed[real] = label
                for entry in _visible(file):
                    part = as_text(entry.name)
                    # Links go last, so that a folder is read under its own name.
                    add = waiting.append if entry.is_symlink() else waiting.appendleft
                    add((f"{name}/{part}".lstrip("/"), entry.path, f"{label}{os.sep}{part}"))
        except OSError as error:
            found.problems.append(Problem(name or as_text(path.name), unreadable(label, error)))
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                found.closed[name] = found.problems[-1]
    return Inventory(_in_order(found.documents), _in_order(found.others), found.problems, found.closed)


def _add_file(found: Inventory, name: str, file: str, label: str, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):  # Reading a pipe would never end.
        found.problems.append(Problem(name, f"{label} is not an ordinary file, so it is not read."))
        return
    stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    is_supported = os.path.splitext(name)[1].lower() in READERS  # noqa: PTH122
    (found.documents if is_supported else found.others)[name] = Document(file, label, stamp)


def _why_not_to_enter(real: str, listed: dict[str, str]) -> str:
    if real in listed:
        return f"{listed[real]}, which is read already"
    root = next(iter(listed), "")
    return "a folder above the documents" if root.startswith(real.rstrip(os.sep) + os.sep) else ""


def _visible(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        # Office keeps a "~$" lock file beside each open document.
        visible = [entry for entry in entries if not entry.name.startswith((".", "~$"))]
    return sorted(visible, key=lambda entry: entry.name)


def _in_order(documents: dict[str, Document]) -> dict[str, Document]:
    return dict(sorted(documents.items(), key=lambda each: each[0].split("/")))
