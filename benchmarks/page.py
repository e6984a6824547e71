"""Puts a comparison's table in its place in docs/reference/figures.md."""

import argparse
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from halfbeat.evaluate.machine import machine

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "figures.md"


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--write", action="store_true", help=f"Put the table in {PAGE.name} too.")
    return parser


def ms(value: float | None) -> str:
    """None is a percentile that fell among the failures."""
    return "failed" if value is None else f"{value:,.{int(value < 20)}f} ms"


def publish(name: str, rows: Sequence[Mapping[str, object]], about: str, write: bool) -> None:
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    table = "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in lines)
    print(text := f"{table}\n{about} On {machine()}.\n")
    if write:
        place = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        page, found = place.subn(lambda _: text, PAGE.read_text(encoding="utf-8"), count=1)
        if not found:
            raise SystemExit(f"{PAGE} has no <!-- {name} --> for the table.")
        PAGE.write_text(page, encoding="utf-8")
