from typing import Annotated, Literal, get_args

from typer import Argument, Option

from halfbeat.cli.bench_display import show_report
from halfbeat.cli.options import AsJson, Config, Data
from halfbeat.errors import InputError

Recorded = Literal["coffee", "coffee-tune", "conference", "digits"]
Simulated = Literal["simulated", "simulated-tune"]
Written = Literal["circa", "circa-tune", "evi", "evi-tune", "sgd", "sgd-tune"]
Scripted = Literal["chat", "chat-tune", "silence", "gaps", "interruptions", "instructions"]
Scene = Literal[Recorded, Written, Simulated, Scripted]
_COUNTS = {"silence": 20, "gaps": 10, "interruptions": 200, "simulated": 200, "simulated-tune": 54}
_ALL = 1_000


def call(
    scene: Annotated[Scene, Argument(help="What to measure. The public sets need --data.", metavar="SCENE")],
    data: Data = None,
    count: Annotated[int | None, Option(min=1, help="At most this many turns, trials or calls.")] = None,
    caller: Annotated[str, Option(help="The Piper voice that calls.")] = "en_US-john-medium",
    spoken: Annotated[bool, Option("--spoken", help="Simulated callers speak at 8 kHz, not type.")] = False,
    seed: Annotated[int, Option(min=0, help="Chooses the moments, the jitter and the goals.")] = 0,
    sound: Annotated[
        Literal["clean", "mu-law", "babble"],
        Option(help="The line for coffee. Babble is at 15 dB, in mu-law."),
    ] = "clean",
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Real conversations. SCENE: coffee, conference, digits, circa, evi, sgd, chat, silence, gaps,
    interruptions, instructions or simulated. Add -tune for the tuning split, where there is one."""
    from halfbeat.agent.agent import Agent
    from halfbeat.evaluate.machine import machine
    from halfbeat.lab.bench.call import chat, instructions, interruptions, line, recordings, turns
    from halfbeat.lab.bench.simulated.run import bench_simulated
    from halfbeat.settings import load_settings

    count, settings = count or _COUNTS.get(scene, _ALL), load_settings(config)
    serve = ["--config", str(config)] if config else []
    if scene in ("chat", "chat-tune"):
        report = chat.bench_chat(count, serve, caller, seed, tune=scene == "chat-tune")
    elif scene == "silence":
        report = line.bench_silence(count, serve, caller, seed)
    elif scene == "gaps":
        report = line.bench_gaps(count, serve, seed)
    elif scene == "interruptions":
        report = interruptions.bench_interruptions(count, settings, caller, seed)
    elif scene == "instructions":
        report = instructions.bench_instructions(count, Agent(None, settings))
    elif scene in ("simulated", "simulated-tune"):
        report = bench_simulated(count, settings, caller if spoken else None, seed, scene == "simulated-tune")
    elif not data:
        raise InputError(f"The {scene} scene is public data. Give its folder with --data.")
    elif scene in get_args(Written):
        benches = {"circa": turns.bench_circa, "evi": turns.bench_evi, "sgd": turns.bench_sgd}
        report = benches[scene.removesuffix("-tune")](data, count, settings, scene.endswith("-tune"))
    elif scene == "conference":
        report = recordings.bench_conference(data, count, serve)
    elif scene == "digits":
        report = recordings.bench_digits(data, count, serve)
    else:
        report = recordings.bench_coffee(data, count, serve, scene == "coffee-tune", sound)
    show_report({"machine": machine(), **report}, as_json)
