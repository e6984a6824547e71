"""The folder for what halfbeat builds. Several processes and versions may use it at once."""

import os
import re
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path
from safetensors import SafetensorError

from halfbeat.errors import HalfbeatError
from halfbeat.runtime.hub import atomic_write

T = TypeVar("T")
DAY = 24 * 3600
UNUSED_DAYS = 30
_KEY = "[0-9a-f]" * 20  # A fingerprint, both as a glob and as a regular expression.
_PARTS = (".weights", ".onnx", ".crc")


def cache_folder(name: str) -> Path:
    """It is made when something is first written to it."""
    folder = Path(os.environ.get("HALFBEAT_CACHE") or user_cache_path("halfbeat"), name)
    _remove_partial_writes(folder)
    return folder


@contextmanager
def writing(path: Path, is_there: Callable[[], object] = lambda: False) -> Iterator[Path]:
    """An atomic write. It may fail if the file `is_there` by then, since Windows replaces no open file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as scratch:
            yield scratch
            for file in set(scratch.parent.iterdir()) - {scratch}:
                with suppress(OSError):  # onnx writes weights that only their owner can read.
                    shutil.copymode(scratch, file)
                file.replace(path.with_name(file.name))
    except (OSError, SafetensorError) as error:
        if not is_there():
            raise HalfbeatError(
                f"Cannot write to the cache at {path.parent}: {getattr(error, 'strerror', None) or error}. "
                "Set HALFBEAT_CACHE to a writable folder with free space."
            ) from error


def cached_file(path: Path, build: Callable[[], T], save: Callable[[Path, T], object]) -> Path:
    """Built again if it is missing or damaged, or the `.weights` file that `save` put beside it is."""
    if not _is_intact(path):
        built = build()
        with writing(path, lambda: _is_intact(path)) as scratch:
            save(scratch, built)
            scratch.with_suffix(".crc").write_text(_checksum(scratch))
    return path


def _is_intact(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.with_suffix(".crc").read_text("utf-8") == _checksum(path)
    return False


def _checksum(path: Path) -> str:
    value = 0
    for part in (path, *path.parent.glob(f"{path.stem}.weights")):
        with part.open("rb") as file:
            while block := file.read(2**20):
                value = zlib.crc32(block, value)
    return f"{value:08x}"


def remove_replaced_graphs(used: Path) -> None:
    """Note a graph's use, and remove those of its kind that have long gone unused while it was in use."""
    with suppress(OSError):  # The cache may be read-only.
        # Counted from its previous use, so that a long break or a long run makes nothing old.
        oldest = used.with_suffix(".crc").stat().st_mtime - UNUSED_DAYS * DAY
        os.utime(used.with_suffix(".crc"))
        for other in list(used.parent.glob(f"{used.stem.rpartition('-')[0]}-{_KEY}.*")):
            with suppress(OSError):  # Windows refuses weights that are in use, so they go first.
                files = [file for part in _PARTS if (file := other.with_suffix(part)).exists()]
                # The first release notes no use, but reading moves a file's access time.
                if all(max(file.stat().st_atime, file.stat().st_mtime) < oldest for file in files):
                    for file in files:
                        file.unlink()


@cache  # Once in a process.
def _remove_partial_writes(folder: Path) -> None:
    with suppress(OSError):
        for partial in folder.glob(".partial-????????/"):
            files = list(partial.iterdir())
            # safetensors writes to a temporary name of its own first.
            ours = all(re.search(rf"{_KEY}|/\.tmp\w{{6}}$", f"{folder.name}/{file.name}") for file in files)
            if ours and all(each.stat().st_mtime < time.time() - DAY for each in (partial, *files)):
                shutil.rmtree(partial, ignore_errors=True)
