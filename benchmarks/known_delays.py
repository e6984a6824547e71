"""Does `halfbeat bench rag` recover delays that are known? It takes about a minute, and exits with 1 if not.

    python benchmarks/known_delays.py [--out FOLDER]

Two loopback servers wait for a fixed time plus so much for each token. A third sends only keep-alives.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from halfbeat.deadline import Deadline
from halfbeat.errors import DeadlineError
from halfbeat.evaluate.machine import machine
from halfbeat.evaluate.rag.material import material
from halfbeat.evaluate.rag.run import RagBenchmark
from halfbeat.evaluate.rag.terminal import Files, run_in_terminal
from halfbeat.lab.bench.stand_in import Stall, stand_in
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Message, Request, gather
from halfbeat.settings import Settings

FLAT_MS, FLAT_SLOPE = 500, 0.017
STEEP_MS, STEEP_SLOPE = 100, 0.07
LENGTHS = 1_000, 3_375, 10_000, 21_161
QUESTIONS = 8
BUDGET_MS = 800
TOLERANCE = 0.1


def settings_for(**urls: str) -> Settings:
    price = {"input": 0.25, "output": 0.75}
    return Settings().updated(
        {"endpoints": {name: {"base_url": urls[name], "price": price} for name in urls}}
    )


def recovered(out: Path) -> dict[str, tuple[float, float | None]]:
    """Each true figure beside the measured one."""
    with (
        stand_in(delay_ms=lambda tokens: FLAT_MS + FLAT_SLOPE * tokens) as flat,
        stand_in(delay_ms=lambda tokens: STEEP_MS + STEEP_SLOPE * tokens) as steep,
    ):
        settings, files = settings_for(flat=flat.url, steep=steep.url), Files.at(out)
        run = RagBenchmark(
            settings, material(count=QUESTIONS), ["flat", "steep"], LENGTHS, files.journal, fresh=True
        )
        analysis = run_in_terminal(run, files, BUDGET_MS, "quality", yes=True).analysis
    crossing = analysis.crossings[0].tokens
    return {
        "flat, ms a token": (FLAT_SLOPE, analysis.fits[0].ms_per_token.value),
        "steep, ms a token": (STEEP_SLOPE, analysis.fits[1].ms_per_token.value),
        "crossing, tokens": ((FLAT_MS - STEEP_MS) / (STEEP_SLOPE - FLAT_SLOPE), crossing and crossing.value),
        "steep's budget limit, tokens": (
            (BUDGET_MS - STEEP_MS) / STEEP_SLOPE,
            analysis.limits[1].tokens.value,
        ),
    }


def ms_until_deadline_trips() -> float | None:
    with stand_in(Stall(keep_alive=True)) as stalled:
        backend = Catalog(settings_for(stalled=stalled.url)).backend("stalled")
        started = time.perf_counter()
        try:
            gather(backend.stream(Request((Message("user", "Hello?"),), deadline=Deadline.after(BUDGET_MS))))
        except DeadlineError:
            return (time.perf_counter() - started) * 1000
    return None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, help="Keep the profile and the report in this folder.")
    with tempfile.TemporaryDirectory() as scratch:
        figures = recovered(parser.parse_args().out or Path(scratch))
    figures["deadline under keep-alives, ms"] = BUDGET_MS, ms_until_deadline_trips()
    rows = {
        name: {
            "true": round(true, 4),
            "measured": round(found or 0, 4),
            "error": round((found or 0) / true - 1, 3),
        }
        for name, (true, found) in figures.items()
    }
    passed = all(abs(row["error"]) <= TOLERANCE for row in rows.values())
    print(json.dumps({"machine": machine(), **rows, "within 10%": passed}, indent=1))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
