"""PriMock57's timed transcripts: what patients said in each turn, and where they paused."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from halfbeat.documents.squad import Split
from halfbeat.errors import InputError

_DAYS = {"train": "123", "tune": "4", "test": "5"}
_INTERVAL = re.compile(r'xmin = ([\d.]+)\s+xmax = ([\d.]+)\s+text = "(.+)"')


class TurnScript(NamedTuple):
    agent_said: str
    parts: tuple[str, ...]
    pauses: tuple[float, ...] = ()  # In seconds, between the parts.


class _Interval(NamedTuple):
    start: float
    end: float
    text: str
    by_patient: bool


def patients_turns(data: Path, split: Split) -> Iterator[TurnScript]:
    """A turn lasts until the doctor speaks. One that lies wholly within the doctor's speech is left out."""
    folder = data / "primock57" / "transcripts"
    if not (files := sorted(folder.glob(f"day[{_DAYS[split]}]_*_patient.TextGrid"))):
        raise InputError(f"{folder} has no transcripts. docs/reference/data.md describes the data folder.")
    for file in files:
        doctor = file.with_name(file.name.replace("patient", "doctor"))
        intervals = sorted([*_intervals(file, True), *_intervals(doctor, False)])
        runs = [[*run] for _, run in itertools.groupby(intervals, lambda each: each.by_patient)]
        for before, run in itertools.pairwise(runs):
            if run[0].by_patient and run[-1].end > before[-1].end:
                pauses = (later.start - earlier.end for earlier, later in itertools.pairwise(run))
                yield TurnScript(before[-1].text, tuple(each.text for each in run), tuple(pauses))


def _intervals(file: Path, by_patient: bool) -> Iterator[_Interval]:
    for start, end, text in _INTERVAL.findall(file.read_text(encoding="utf-8")):
        if re.search(r"\w", words := " ".join(re.sub(r"<[^>]*>", "", text).split())):
            yield _Interval(float(start), float(end), words, by_patient)
