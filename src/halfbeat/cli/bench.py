from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from halfbeat.cli.bench_answers import answers
from halfbeat.cli.bench_call import call
from halfbeat.cli.bench_display import show_report
from halfbeat.cli.bench_draft import draft
from halfbeat.cli.bench_fill import fill, slots
from halfbeat.cli.bench_formats import formats
from halfbeat.cli.bench_load import load
from halfbeat.cli.bench_log import log
from halfbeat.cli.bench_rag import rag
from halfbeat.cli.bench_sip import sip
from halfbeat.cli.options import AsJson, Config, Data

app = Typer(help="Measure speed and quality on this machine.", no_args_is_help=True)

app.command()(answers)
app.command()(formats)
app.command()(call)
app.command()(rag)
app.command()(fill)
app.command()(slots)
app.command()(draft)
app.command()(load)
app.command()(log)
app.command()(sip)

Count = Annotated[int, Option(min=1, help="At most this many questions or sentences.")]
Seed = Annotated[int, Option(min=0, help="Chooses the questions and the voices' noise.")]


@app.command()
def replies(
    split: Annotated[Literal["test", "tune"], Option(help="Tune on one, and report on the other.")] = "test",
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """The paraphrases that fixed replies catch, and the other turns that they swallow."""
    from halfbeat.lab.bench.replies import bench_replies
    from halfbeat.settings import load_settings

    show_report(bench_replies(split, load_settings(config).models), as_json)


@app.command()
def mended(
    split: Annotated[Literal["test", "tune"], Option(help="Tune on one, and report on the other.")] = "test",
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """How often a mended answer is heard in other words, and how many other answers change."""
    from halfbeat.lab.bench.mended import bench_mended
    from halfbeat.settings import load_settings

    show_report(bench_mended(split, load_settings(config)), as_json)


@app.command()
def voice(
    data: Data = None,
    questions: Annotated[
        Literal["handbook", "squad", "squad-tune", "conference"] | None,
        Option(help="What to ask.", show_default="squad with --data, else handbook"),
    ] = None,
    count: Count = 60,
    caller: Annotated[str, Option(help="The Piper voice that asks.")] = "en_US-john-medium",
    busy: Annotated[int, Option(min=0, max=64, help="Processes that keep a core busy meanwhile.")] = 0,
    seed: Seed = 0,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Voice-to-voice time, cut-ins and right answers, through a real server."""
    from halfbeat.evaluate.question_sets import question_set
    from halfbeat.lab.bench.voice import bench_voice

    asked = question_set(questions or ("squad" if data else "handbook"), data, count, seed)
    show_report(bench_voice(asked, caller, config, seed, busy), as_json)


@app.command()
def hearing(
    scene: Annotated[Literal["accents", "babble", "words", "noise"], Argument(metavar="SCENE")],
    data: Annotated[Path, Option(help="A folder of public data, laid out as docs/reference/data.md says.")],
    split: Annotated[Literal["test", "tune"], Option(help="Tune on one, and report on the other.")] = "test",
    count: Count = 300,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Recognition at 8 kHz. SCENE: accents, babble (the same in noise), words, or noise (with no caller)."""
    from halfbeat.agent.agent import Agent
    from halfbeat.evaluate.machine import machine
    from halfbeat.lab.bench.hearing import bench_accents, bench_noise, bench_words
    from halfbeat.settings import load_settings

    agent = Agent(None, load_settings(config))
    if scene == "noise":
        report = bench_noise(agent, data, split)
    elif scene == "words":
        report = bench_words(agent.ears, data, count)
    else:
        report = bench_accents(agent.ears, data, split, count, babble=scene == "babble")
    show_report({"machine": machine(), **report}, as_json)


@app.command()
def turns(
    data: Annotated[Path, Option(help="A folder of public data, laid out as docs/reference/data.md says.")],
    split: Annotated[Literal["test", "tune"], Option(help="Tune on one, and report on the other.")] = "test",
    count: Annotated[int | None, Option(min=1, help="At most this many turns of each set.")] = None,
    store: Annotated[Path, Option(help="Keeps what was heard, for the next run.")] = Path("runs/turns"),
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """The wait for the end of a turn, and its cut-ins, on recordings replayed by their own clock."""
    from halfbeat.evaluate.machine import machine
    from halfbeat.lab.bench.turns.run import bench_turns
    from halfbeat.settings import load_settings

    report = bench_turns(load_settings(config), data, store, split == "tune", count)
    show_report({"machine": machine(), **report}, as_json)


@app.command()
def speech(
    data: Data = None,
    count: Count = 40,
    steps: Annotated[
        list[int] | None, Option(help="Step counts to judge. Repeatable.", show_default="1 2 4 6 8")
    ] = None,
    seed: Seed = 0,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """The voice beside Piper, on Harvard sentences with --data and else on the handbook's."""
    from halfbeat.lab.bench.speech import bench_speech, sentences_of
    from halfbeat.settings import load_settings

    show_report(
        bench_speech(sentences_of(data)[:count], steps or [1, 2, 4, 6, 8], load_settings(config), seed),
        as_json,
    )


@app.command()
def band(
    data: Annotated[Path, Option(help="A folder of public data, laid out as docs/reference/data.md says.")],
    split: Annotated[Literal["test", "tune"], Option(help="Tune on one, and report on the other.")] = "test",
    weights: Annotated[Path | None, Option(help="A file from `train band`, for the distances.")] = None,
    count: Annotated[int, Option(min=1, help="How often first audio is timed at each rate.")] = 40,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """The voice's band above 11 kHz beside plain resampling, on people's speech, and the time it adds."""
    from halfbeat.lab.bench.band import bench_band
    from halfbeat.settings import load_settings
    from halfbeat.speech.synthesis.high_band import SHIPPED_BAND

    voice = load_settings(config).models.voice
    show_report(bench_band(data, split, weights or SHIPPED_BAND, voice, count), as_json)


@app.command()
def reading(
    split: Annotated[Literal["test", "tune"], Option(help="Tune on one, and report on the other.")] = "test",
    as_json: AsJson = False,
) -> None:
    """How many sentences of prices, hours, codes and addresses are read aloud rightly."""
    from halfbeat.lab.bench.reading.score import bench_reading

    show_report(bench_reading(split), as_json)


@app.command()
def context(
    data: Data = None, count: Count = 20, seed: Seed = 0, config: Config = None, as_json: AsJson = False
) -> None:
    """How the caller's pace and loudness, and the clause before, change the voice's speech."""
    from halfbeat.lab.bench.context import bench_context
    from halfbeat.lab.bench.speech import sentences_of
    from halfbeat.settings import load_settings

    show_report(bench_context(sentences_of(data)[:count], data, load_settings(config), seed), as_json)


@app.command()
def worker(
    data: Annotated[Path, Option(help="A folder of public data, laid out as docs/reference/data.md says.")],
    split: Annotated[Literal["test", "tune"], Option(help="Which SQuAD articles.")] = "test",
    count: Count = 300,
    seed: Seed = 0,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """The worker's F1, passes and declines on SQuAD."""
    from halfbeat.documents.squad import read_split
    from halfbeat.lab.bench.worker import bench_worker
    from halfbeat.settings import load_settings

    show_report(bench_worker(read_split(data, split), count, load_settings(config), seed), as_json)
