from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from halfbeat.cli.bench_display import show_report
from halfbeat.cli.options import AsJson, Config, Data
from halfbeat.errors import InputError


class Scene(StrEnum):
    COFFEE = "coffee"
    COFFEE_TUNE = "coffee-tune"
    CONFERENCE = "conference"
    DIGITS = "digits"
    CHAT = "chat"
    CHAT_TUNE = "chat-tune"
    SILENCE = "silence"
    GAPS = "gaps"
    INTERRUPTIONS = "interruptions"
    INSTRUCTIONS = "instructions"


_COUNTS = {Scene.SILENCE: 20, Scene.GAPS: 10, Scene.INTERRUPTIONS: 200}
_ALL = 1_000


def call(
    scene: Annotated[Scene, Argument(help="What to measure. The first four need --data.", metavar="SCENE")],
    data: Data = None,
    count: Annotated[int | None, Option(min=1, help="At most this many turns or trials.")] = None,
    caller: Annotated[str, Option(help="The Piper voice that chats or interrupts.")] = "en_US-john-medium",
    seed: Annotated[int, Option(min=0, help="Chooses the moments and the jitter.")] = 0,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Real conversations. SCENE: coffee, coffee-tune, conference, digits, chat, chat-tune, silence, gaps,
    interruptions or instructions."""
    from halfbeat.agent.agent import Agent
    from halfbeat.evaluate.measures import machine
    from halfbeat.lab.bench.call import chat, instructions, interruptions, line, recordings
    from halfbeat.settings import load_settings

    count, settings = count or _COUNTS.get(scene, _ALL), load_settings(config)
    serve = ["--config", str(config)] if config else []
    if scene in (Scene.CHAT, Scene.CHAT_TUNE):
        report = chat.bench_chat(count, serve, caller, seed, tune=scene is Scene.CHAT_TUNE)
    elif scene is Scene.SILENCE:
        report = line.bench_silence(count, serve, caller, seed)
    elif scene is Scene.GAPS:
        report = line.bench_gaps(count, serve, seed)
    elif scene is Scene.INTERRUPTIONS:
        report = interruptions.bench_interruptions(count, settings, caller, seed)
    elif scene is Scene.INSTRUCTIONS:
        report = instructions.bench_instructions(count, Agent(None, settings))
    elif not data:
        raise InputError(f"The {scene} recordings are public data. Give their folder with --data.")
    elif scene is Scene.CONFERENCE:
        report = recordings.bench_conference(data, count, serve)
    elif scene is Scene.DIGITS:
        report = recordings.bench_digits(data, count, serve)
    else:
        report = recordings.bench_coffee(data, count, serve, tune=scene is Scene.COFFEE_TUNE)
    show_report({"machine": machine(), **report}, as_json)
