"""Changes a file that its owner also edits by hand."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from halfbeat.documents.tables import read_text
from halfbeat.errors import InputError
from halfbeat.runtime.hub import atomic_write

PATIENCE_SECONDS = 10


def rewrite(path: Path, change: Callable[[str], str], encoding: str = "utf-8") -> None:
    """`change` gets the text as it is now, which is empty if there is no file. Processes take turns."""
    file = path.resolve()  # A link stays a link.
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_name(".halfbeat.lock"), PATIENCE_SECONDS), atomic_write(file) as scratch:
            scratch.write_text(change(read_text(path) if file.exists() else ""), encoding)
            if file.exists():
                shutil.copymode(file, scratch)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Close it in other programs, and check that its folder is writable."
        ) from error
