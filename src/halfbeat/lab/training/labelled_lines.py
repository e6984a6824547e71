"""Model-written texts, filed under their labels."""

import tomllib
from pathlib import Path


def labelled_lines(file: Path) -> dict[str, list[str]]:
    written = tomllib.loads(file.read_text(encoding="utf-8"))
    return {label: lines.strip().splitlines() for label, lines in written.items()}
