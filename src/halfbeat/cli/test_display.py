"""How the results of tests look in a terminal."""

from collections.abc import Iterator
from typing import Any

from halfbeat.evaluate.testing.run import CallResult
from halfbeat.values.text import printable

_CHANGES = {
    "broke": "newly failing",
    "fixed": "newly passing",
    "reworded": "with another reply",
    "new": "new",
}


def result_lines(result: CallResult) -> Iterator[str]:
    change = f"  ({_CHANGES[result.change]})" if result.change else ""
    yield printable(f"{'pass' if result.passed else 'FAIL'}  {result.name}{change}")
    for number, turn in enumerate(result.turns, 1):
        if not turn.problems and turn.previous_reply is None:
            continue
        shown = {
            f"Turn {number}": turn.question if [turn.question] != [result.name] * len(result.turns) else "",
            "Heard": turn.heard,
            "Before": turn.previous_reply,
            "Reply": turn.reply,
            "Source": ", ".join(dict.fromkeys(each["file"] for each in turn.sources)),
        }
        lines = [*(f"{label + ':':<8}{text}" for label, text in shown.items() if text), *turn.problems]
        yield from (f"      {printable(line)}" for line in lines)


def summary_line(summary: dict[str, Any]) -> str:
    changes = [f"{count} {_CHANGES[kind]}" for kind, count in summary["changes"].items() if count]
    since = f" Since the last run: {', '.join(changes)}." if changes else ""
    return f"{summary['passed']} passed, {summary['failed']} failed.{since}"
