"""The `halfbeat` command. Commands import what they need when they run, so that help is quick."""

import io
import sys

import typer

from halfbeat.cli import (
    ask,
    bench,
    calls,
    demo,
    docs,
    fill,
    init,
    plan,
    probe,
    report,
    route,
    say,
    scaffold,
    serve,
    talk,
    test,
    train,
)
from halfbeat.errors import HalfbeatError
from halfbeat.runtime.logs import log_to_stderr

app = typer.Typer(
    help="Answers inside a latency budget, in text and in speech.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Help in colour takes twice as long to appear.
)
for command in (
    *(init.init, serve.serve, test.test, talk.talk, ask.ask, docs.docs, say.say, demo.demo),
    *(fill.fill, scaffold.scaffold, probe.probe, route.route, report.report, plan.plan),
):
    app.command()(command)
app.command()(calls.calls)
app.add_typer(bench.app, name="bench")
app.add_typer(train.app, name="train")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log_to_stderr()
    try:
        app(prog_name="halfbeat")
    except HalfbeatError as error:
        sys.exit(f"Error: {error}")
