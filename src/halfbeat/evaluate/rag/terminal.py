"""A run as the command makes it: the preview, consent, progress, and the files that it leaves."""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from halfbeat.errors import HalfbeatError, InputError
from halfbeat.evaluate.rag.run import RagBenchmark
from halfbeat.evaluate.reports.page import page, write
from halfbeat.evaluate.reports.report import Report
from halfbeat.routing.policy import Preference
from halfbeat.values.text import printable

LOG_EVERY_S = 15


@dataclass(frozen=True)
class Files:
    profile: Path
    page: Path
    answers: Path
    journal: Path

    @classmethod
    def at(cls, out: Path) -> "Files":
        """`out` is the profile's own name if it ends in .json, and else a folder."""
        if out.suffix.lower() == ".json":
            return cls(out, *map(out.with_suffix, (".html", ".answers.csv", ".journal.jsonl")))
        return cls(*(out / name for name in ("profile.json", "report.html", "answers.csv", "journal.jsonl")))

    def check_free(self, questions: Path | None, fresh: bool) -> None:
        """A run replaces only what a run wrote, which a journal shows, and never its own questions."""
        for file in (self.profile, self.page, self.answers, self.journal):
            if questions and file.resolve() == questions.resolve():
                raise InputError(f"The results would replace the questions in {file}. Choose another --out.")
            if os.access(file, os.F_OK) and file.stat().st_size and not (fresh or self.journal.exists()):
                raise InputError(f"{file} exists. Choose another --out, or add --fresh to replace it.")


def run_in_terminal(
    run: RagBenchmark, files: Files, budget_ms: float, prefer: Preference, yes: bool
) -> Report:
    """All that it says goes to standard error."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    lines, paid = run.preview()
    console.print(*map(printable, lines), sep="\n")
    if paid and not yes:
        console.print("Make these calls? [y/N] ", end="")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise HalfbeatError("No call was made. Answer y, or add --yes.")
    try:
        _measure(run, console)
    except BaseException:
        if done := len(run.journal.outcomes):
            console.print(f"Stopped after {done} of {len(run.calls)} calls. The same command resumes.")
        raise
    run.profile().save(files.profile)
    write(files.answers, run.answers(), encoding="utf-8-sig")  # Spreadsheets need the mark to read UTF-8.
    report = Report(run.profile(), budget_ms, prefer)
    write(files.page, page(report))
    console.print(f"Wrote {files.profile}, {files.page} and {files.answers}.")
    return report


def _measure(run: RagBenchmark, console: Console) -> None:
    outcomes, total, logged = run.journal.outcomes, len(run.calls), time.monotonic()
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # It is drawn only between calls, so that drawing is never timed.
    with Progress(*columns, console=console, auto_refresh=False, disable=not console.is_terminal) as bar:
        task = bar.add_task("Warming up", total=total, completed=len(outcomes))
        for _ in run.measure():
            failed = sum(bool(outcome.failure) for outcome in outcomes.values())
            bar.update(task, advance=1, description=f"Asking, {failed} failed", refresh=True)
            if bar.disable and (time.monotonic() - logged > LOG_EVERY_S or len(outcomes) == total):
                console.print(f"{len(outcomes)} of {total} calls, {failed} failed")
                logged = time.monotonic()
