"""Delay against cut-ins, beside a fixed silence and Smart Turn, on the recordings of `halfbeat bench turns`.

    pip install --no-deps --target FOLDER pipecat-ai
    python benchmarks/end_of_turn.py --data DATA --pipecat FOLDER

Each side has the same pauses. Smart Turn is asked after 200 ms of silence, as Pipecat asks it, and has the
best of its thresholds, waits and timeouts on these very recordings.
"""

import argparse
import itertools
import json
import runpy
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from halfbeat.lab.bench.measures import Report, progress
from halfbeat.lab.bench.turns.curve import WaitRule, fixed, frontier, learned
from halfbeat.lab.bench.turns.replay import PER_MS, HeardPause
from halfbeat.lab.bench.turns.run import TurnTrial, trials
from halfbeat.runtime.scheduler import thread_count
from halfbeat.settings import Turns, load_settings
from halfbeat.speech.hearing.end_of_turn import shipped_end_of_turn

ASKED_AFTER_MS, WINDOW_MS = 200, 8_000
THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.8, 0.9, 0.95, 0.98)
COLOURS = {"halfbeat": "#0072b2", "Smart Turn v3.2": "#d55e00", "Fixed silence": "#777"}
MOST_PERCENT, MOST_MS, WIDTH, HEIGHT, MARGIN = 20, 1_200, 300, 240, 60


def smart_turn_chances(
    every: list[TurnTrial], data: Path, pipecat: Path, store: Path
) -> dict[HeardPause, float]:
    folder = pipecat / "pipecat/audio/turn/smart_turn"
    features = runpy.run_path(str(folder / "_whisper_features.py"))["compute_whisper_log_mel_features"]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    session = onnxruntime.InferenceSession(folder / "data/smart-turn-v3.2-cpu.onnx", options)
    file = store / "smart-turn.json"
    kept, chances = json.loads(file.read_text("utf-8")) if file.exists() else {}, {}
    for trial in progress(every, "Smart Turn"):
        if (key := f"{trial.recorded.name} {trial.line}") not in kept:
            samples, kept[key] = trial.recorded.over(trial.line, data)[0].samples, []
            for pause in trial.heard.pauses:
                said = samples[trial.heard.start_ms * PER_MS : (pause.start_ms + ASKED_AFTER_MS) * PER_MS]
                window = np.pad(said, (WINDOW_MS * PER_MS, 0))[-WINDOW_MS * PER_MS :]
                inputs = {"input_features": features(window, do_normalize=True)[None]}
                kept[key].append(session.run(None, inputs)[0].item())
            file.write_text(json.dumps(kept), "utf-8")
        chances |= zip(trial.heard.pauses, kept[key], strict=True)
    return chances


def smart_turn(chance: Callable[[HeardPause], float], threshold: float, wait: int, timeout: int) -> WaitRule:
    return lambda pause: wait if chance(pause) > threshold else timeout


def panel(title: str, curves: dict[str, list[Report]]) -> Iterator[str]:
    yield f'<text x="{WIDTH / 2}" y="-12" text-anchor="middle" font-weight="bold">{title}</text>'
    for ms in range(0, MOST_MS + 1, 200):
        y = HEIGHT * (1 - ms / MOST_MS)
        yield f'<path d="M0 {y:.0f}h{WIDTH}" stroke="#ddd"/>'
        yield f'<text x="-6" y="{y + 4:.0f}" text-anchor="end">{ms:,}</text>'
    for percent in range(0, MOST_PERCENT + 1, 5):
        x = WIDTH * percent / MOST_PERCENT
        yield f'<text x="{x:.0f}" y="{HEIGHT + 16}" text-anchor="middle">{percent}%</text>'
    yield f'<text x="{WIDTH / 2}" y="{HEIGHT + 36}" text-anchor="middle">Turns with a cut-in</text>'
    yield f'<text transform="rotate(-90)" x="{-HEIGHT / 2}" y="-44" text-anchor="middle">Mean wait, ms</text>'
    for at, (name, scores) in enumerate(curves.items()):
        shares = (
            (100 * each["cut_ins"] / each["n"] / MOST_PERCENT, each["mean_ms"] / MOST_MS) for each in scores
        )
        points = " ".join(f"{WIDTH * x:.0f},{HEIGHT * (1 - y):.0f}" for x, y in shares)
        line = f'<polyline points="{points}" fill="none" stroke="{COLOURS[name]}" stroke-width="2"/>'
        yield f'<svg width="{WIDTH}" height="{HEIGHT}">{line}</svg>'
        yield f'<text x="{WIDTH}" y="{16 * at + 16}" text-anchor="end" fill="{COLOURS[name]}">{name}</text>'


def plot(panels: dict[str, dict[str, list[Report]]]) -> str:
    step = WIDTH + 1.5 * MARGIN
    size = f'width="{step * len(panels):.0f}" height="{HEIGHT + 1.5 * MARGIN:.0f}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">']
    lines.append(f'<rect {size} fill="white"/>')
    for at, each in enumerate(panels.items()):
        lines += [f'<g transform="translate({MARGIN + at * step:.0f} {MARGIN // 2})">', *panel(*each), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pipecat", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--store", type=Path, default=Path("runs/turns"), help="Keeps what was heard.")
    parser.add_argument("--plot", type=Path, default=Path("docs/end-of-turn.svg"))
    options = parser.parse_args()
    every = [*trials(load_settings(None), options.data, options.store, False, None)]
    chance = smart_turn_chances(every, options.data, options.pipecat, options.store).__getitem__
    log_odds, waits = cache(shipped_end_of_turn().log_odds), range(ASKED_AFTER_MS, 1_600, 20)
    grid = itertools.product(
        THRESHOLDS, range(ASKED_AFTER_MS, 900, 50), (500, 600, 700, 800, 1_000, 1_200, 3_000)
    )
    rules: dict[str, Iterable[WaitRule]] = {
        "halfbeat": [learned(log_odds, Turns(), shift / 10) for shift in range(-60, 60)],
        "Smart Turn v3.2": [smart_turn(chance, *each) for each in grid if each[1] < each[2]],
        "Fixed silence": [*map(fixed, waits)],
    }
    panels = {}
    for voices in ("people", "synthetic"):
        turns = [trial.heard for trial in every if trial.voices == voices]
        curves = {name: frontier(turns, each) for name, each in rules.items()}
        panels[f"{voices.title()}, n = {len(turns)}"] = curves
        for (name, scores), percent in itertools.product(curves.items(), (2, 5, 10)):
            allowed = [each for each in scores if 100 * each["cut_ins"] <= percent * len(turns)]
            print(f"{voices}, {name}, at most {percent}% cut-ins:", *allowed[-1:])
    options.plot.write_text(plot(panels), "utf-8")


if __name__ == "__main__":
    main()
