from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from halfbeat.cli.options import AsJson, Cluster, Config, Data, Replicas, pool_for
from halfbeat.cli.report import Budget


def rag(
    docs: Annotated[
        Path | None,
        Option(help="A file or folder of documents.", show_default="the questions' own, or the settings'"),
    ] = None,
    questions: Annotated[
        Path | None,
        Option(help="Questions and answers: SQuAD JSON, JSONL or CSV.", show_default="the handbook's"),
    ] = None,
    data: Data = None,
    split: Annotated[Literal["test", "tune"], Option(help="Which SQuAD articles of --data.")] = "test",
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            help="Repeatable. NAME+selection reads only selected passages, as the worker does.",
            show_default="worker, planner+selection and every endpoint",
        ),
    ] = None,
    lengths: Annotated[
        list[str] | None, Option(help="Prompt lengths in tokens.", show_default="250,1000,3000")
    ] = None,
    long: Annotated[bool, Option("--long", help="Measure at 3,375 and 21,161 tokens.")] = False,
    count: Annotated[int, Option(min=1, help="At most this many questions.")] = 20,
    budget_ms: Budget = 1_500,
    timeout_s: Annotated[int, Option(min=1, max=86_400, help="A call that takes longer has failed.")] = 120,
    out: Annotated[Path, Option(help="A folder, or the profile's .json file.")] = Path("rag-results"),
    seed: Annotated[int, Option(min=0, help="Chooses the questions and the order of calls.")] = 0,
    yes: Annotated[bool, Option("--yes", "-y", help="Make paid calls without asking.")] = False,
    fresh: Annotated[bool, Option("--fresh", help="Start over, and replace the files at --out.")] = False,
    replicas: Replicas = None,
    cluster: Cluster = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Quality, latency and cost against context length. The result is a profile for the router."""
    from halfbeat.evaluate.rag.material import material
    from halfbeat.evaluate.rag.run import RagBenchmark, parse_lengths
    from halfbeat.evaluate.rag.terminal import Files, run_in_terminal
    from halfbeat.evaluate.reports.terminal import show
    from halfbeat.settings import load_settings

    settings, files, tokens = load_settings(config), Files.at(out), parse_lengths(lengths or [], long)
    own = [files.page, files.answers, *filter(None, [questions])]
    files.check_free(questions, fresh)
    asked = material(docs, questions, data, split, count, seed, settings.docs)
    with pool_for(settings, replicas, cluster) as pool:
        run = RagBenchmark(
            settings, asked, models or [], tokens, files.journal, seed, timeout_s, fresh, own, pool
        )
        show(run_in_terminal(run, files, budget_ms, settings.routing.prefer, yes), as_json)
