from typing import Annotated, Literal

from typer import Argument, Option

from halfbeat.cli.bench_display import show_report
from halfbeat.cli.options import AsJson

_COUNTS = {"latency": 15, "loss": 64, "churn": 500}


def sip(
    part: Annotated[
        Literal["softphone", "latency", "loss", "churn", "restart"], Argument(help="What to measure.")
    ],
    count: Annotated[int | None, Option(min=1, help="Of questions, or of calls for churn.")] = None,
    codec: Annotated[Literal["g711", "g722"], Option(help="The softphone's.")] = "g711",
    caller: Annotated[str, Option(help="The Piper voice that calls.")] = "en_US-john-medium",
    seed: Annotated[int, Option(min=0, help="Chooses the voice's noise and the packets that are lost.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Phone calls to a server of its own, on loopback. Some parts need Kamailio, baresip or SIPp."""
    from halfbeat.evaluate.machine import machine
    from halfbeat.lab.bench.sip import churn, questions, restart, softphone

    total = count or _COUNTS.get(part, 1)
    parts = {
        "softphone": lambda: softphone.bench_softphone(codec, caller, seed),
        "latency": lambda: questions.bench_latency(total, caller, seed),
        "loss": lambda: questions.bench_loss(total, caller, seed),
        "churn": lambda: churn.bench_churn(total),
        "restart": restart.bench_restart,
    }
    show_report({"machine": machine(), **parts[part]()}, as_json)
