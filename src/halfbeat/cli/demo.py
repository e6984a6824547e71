from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from halfbeat.cli.options import Config, Docs, agent_for


def demo(
    question: Annotated[
        str | None, Argument(help="Spoken to the agent.", show_default="one on the handbook")
    ] = None,
    docs: Docs = None,
    out: Annotated[Path, Option(help="Write the spoken reply to this audio file.")] = Path("reply.wav"),
    config: Config = None,
) -> None:
    """Play a question through the live path in real time, and show the turn's timeline."""
    from halfbeat.cli.display import show
    from halfbeat.documents.handbook_questions import handbook_questions
    from halfbeat.transports.recording import play_question

    agent = agent_for(docs, False, config)
    agent.warm()
    recording = agent.speak(question or handbook_questions()[0].text).audio()
    budget_ms = agent.settings.latency_optimization.budget_ms
    play_question(agent, recording, lambda event: show(event, budget_ms)).save(out)
    print(f"\nWrote the reply to {out}. `halfbeat serve` lets you ask in your own voice.")
