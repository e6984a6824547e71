from typing import Annotated, Literal

from typer import Option

from halfbeat.cli.bench_display import show_report
from halfbeat.cli.options import AsJson, Config, Data
from halfbeat.errors import InputError


def answers(
    questions: Annotated[
        Literal["businesses", "doc2dial", "epqa", "squad"], Option(help="What to ask.")
    ] = "businesses",
    split: Annotated[Literal["test", "tune"], Option(help="Tune on one, and report on the other.")] = "test",
    data: Data = None,
    count: Annotated[int, Option(min=1, help="At most this many questions.")] = 400,
    spoken: Annotated[bool, Option("--spoken", help="Say the questions, in real time.")] = False,
    stock: Annotated[bool, Option("--stock", help="Run an untrained reader beside halfbeat.")] = False,
    seed: Annotated[int, Option(min=0, help="Chooses the questions and the caller's noise.")] = 0,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Right, declined and wrong replies by kind of question, through calls to a real server."""
    from halfbeat.lab.bench.answers.run import bench_answers, sampled
    from halfbeat.lab.bench.stock_piper import StockPiper
    from halfbeat.lab.questions import sets, shoppers

    if questions == "businesses":
        asked = sets.businesses(split, data)
    elif data:
        asked = {"doc2dial": sets.doc2dial, "epqa": shoppers.epqa, "squad": sets.squad}[questions](
            split, data, count, seed
        )
    else:
        raise InputError(f"The {questions} questions are public data. Give their folder with --data.")
    caller = StockPiper("en_US-john-medium", seed) if spoken else None
    show_report(bench_answers(sampled(asked, count, seed), config, caller, stock), as_json)
