"""Logging for a process that halfbeat owns. As a library it sets up none."""

import logging


def log_to_stderr() -> None:
    log = logging.getLogger("halfbeat")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
