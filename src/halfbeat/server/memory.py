"""Gives freed memory back to the system, so that a server does not grow as calls come and go."""

import ctypes
import gc
import platform
import threading
import time
from collections.abc import Callable

TIDY_EVERY_SECONDS = 20


def start_trimming_memory(is_indexed: Callable[[], bool]) -> None:
    """Once the models are loaded. With their objects left out, a full collection is too quick to be heard."""
    gc.collect()
    gc.freeze()
    threading.Thread(target=_keep_tidying, args=(is_indexed,), name="halfbeat-memory", daemon=True).start()


def _keep_tidying(is_indexed: Callable[[], bool]) -> None:
    was_indexed = is_indexed()
    while True:
        gc.collect()
        if not was_indexed and (was_indexed := is_indexed()):
            gc.freeze()  # An index that took so long has enough objects to be heard, so it is left out too.
        # glibc spreads threads over many heaps, and keeps the holes that ended calls leave in each.
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
        time.sleep(TIDY_EVERY_SECONDS)
