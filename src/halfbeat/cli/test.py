import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from halfbeat.cli.options import AsJson, Config, Docs, NoDocs, agent_for
from halfbeat.errors import InputError


def test(
    files: Annotated[
        list[Path] | None,
        Argument(
            metavar="[FILE]...",
            help="A spreadsheet with question and answer columns, or conversations in YAML.",
            show_default="the project's tests.csv and conversations.yaml",
        ),
    ] = None,
    docs: Docs = None,
    spoken: Annotated[bool, Option("--spoken", help="Say the caller's turns, in real time.")] = False,
    as_json: AsJson = False,
    config: Config = None,
    no_docs: NoDocs = False,
) -> None:
    """Check the agent's replies, and show what has changed. No tool is run. It exits with 1 on a failure."""
    from halfbeat.cli.test_display import result_lines, summary_line
    from halfbeat.evaluate.testing.run import read_tests, run_tests, summary
    from halfbeat.settings import load_settings

    own = load_settings(config).mending
    if not (files := files or [file for file in (own.tests, own.conversations) if file and file.exists()]):
        raise InputError("Name a file of tests, or run this in a folder that `halfbeat init` made.")
    tests = {file: read_tests(file) for file in files}  # A faulty file is refused before any model loads.
    agent, results = agent_for(docs, no_docs, config), []
    for result in (each for file in tests for each in run_tests(agent, file, spoken, tests[file])):
        results.append(result)
        if not as_json:
            print(*result_lines(result), sep="\n", flush=True)
    shown = summary(results)
    print(json.dumps(shown) if as_json else f"\n{summary_line(shown)}")
    if shown["failed"]:
        raise Exit(1)
