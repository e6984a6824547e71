"""Packages that an install may lack, and how to get them."""

import sys
from importlib.util import find_spec

from halfbeat.errors import MissingPackageError

EXTRAS = {"ray": "ray", "psycopg": "postgres"}


def require(purpose: str, *packages: str) -> None:
    """Call it before any download or long work. It imports nothing."""
    if missing := [name for name in packages if not find_spec(name)]:
        target = next((f"'.[{EXTRAS[name]}]'" for name in missing if name in EXTRAS), ".")
        raise MissingPackageError(
            f"{purpose} needs {', '.join(missing)}, which this install lacks. "
            f"In the halfbeat checkout, run: {sys.executable} -m pip install {target}"
        )
