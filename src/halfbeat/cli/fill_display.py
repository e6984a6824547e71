"""How filling looks in a terminal. Only the result goes to standard output."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.progress import MofNCompleteColumn, Progress
from rich.text import Text

from halfbeat.tasks.batch import Batch, Record
from halfbeat.tasks.fill import Result

UNSURE = 0.7
_aside = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def watching() -> Iterator[Callable[[str], None]]:
    """Each draft replaces the last on a terminal, and follows it in a log."""
    if not _aside.is_terminal:
        yield lambda draft: _aside.print(draft, end="\n\n")
        return
    with Live(console=_aside, transient=True, auto_refresh=False, redirect_stderr=False) as live:
        yield lambda draft: live.update(Text(draft), refresh=True)


def show_result(result: Result) -> None:
    print(result.text.rstrip("\n"), flush=True)
    for model in dict.fromkeys(result.filled_by.values()):
        names = [name for name, filler in result.filled_by.items() if filler == model]
        _aside.print(f"{model} filled {', '.join(names)}.", style="dim")
    if result.note and result.passes is None:  # A remote model has no confidences to show its trouble.
        _aside.print(result.note, style="dim")
    if why := [each for path, each in result.unclear.items() if path not in result.missing]:
        _aside.print(" ".join(why), style="dim")
    if unsure := [f"{path} ({chance:.0%})" for path, chance in result.confidences.items() if chance < UNSURE]:
        _aside.print(f"Unsure of {', '.join(unsure)}.", style="dim")


def show_batch(batch: Batch, records: Iterable[Record], out: Path | None) -> int:
    """Returns how many rows had an error."""
    errors, count = 0, len(batch.rows)
    _aside.print(
        f"Reading from line {batch.rows[0].line}, with {', '.join(batch.columns):.200}.", style="dim"
    )
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # Rows printed to the same terminal would tear the bar, and show the progress anyway.
    hidden = not out and Console().is_terminal
    with Progress(*columns, console=_aside, redirect_stdout=False, disable=hidden) as progress:
        for record in progress.track(records, count, description="Filling"):
            if not out:
                print(json.dumps(record), flush=True)
            if error := record.get("error"):
                errors += 1
                _aside.print(
                    error if f"line {record['line']}" in error else f"Line {record['line']}: {error}"
                )
    _aside.print(f"Filled {count - errors:,} of {count:,} rows{f' into {out}' if out else ''}.")
    return errors
