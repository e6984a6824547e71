"""Gives freed memory back to the system, so that a server does not grow as calls come and go."""

import ctypes
import gc
import platform
import threading
import time

TIDY_EVERY_SECONDS = 20


def start_trimming_memory() -> None:
    """Once the models are loaded. With their objects left out, a full collection is too quick to be heard."""
    gc.collect()
    gc.freeze()
    threading.Thread(target=_keep_tidying, name="halfbeat-memory", daemon=True).start()


def _keep_tidying() -> None:
    while True:
        gc.collect()
        # glibc spreads threads over many heaps, and keeps the holes that ended calls leave in each.
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
        time.sleep(TIDY_EVERY_SECONDS)
