import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from halfbeat.cli.options import AsJson, Cluster, Config, Replicas, backend_for, pool_for
from halfbeat.errors import InputError


def fill(
    skeleton_file: Annotated[
        Path, Argument(help="Labelled text, a JSON, YAML or XML document, or a schema.")
    ],
    input_file: Annotated[
        Path | None,
        Option(
            "--input",
            help="Text, a PDF or a Word file; or many inputs, as JSONL or CSV.",
            show_default="standard input, else the text above the slots",
        ),
    ] = None,
    model: Annotated[
        str, Option(help="`auto` picks for each slot. A checkpoint's hub name or folder works too.")
    ] = "auto",
    as_json: AsJson = False,
    watch: Annotated[bool, Option("--watch", help="Show the slots as they are filled.")] = False,
    column: Annotated[
        str | None, Option(help="Of many inputs: where the text is.", show_default="text, else the whole row")
    ] = None,
    out: Annotated[
        Path | None, Option(help="Of many inputs: a .jsonl or .csv file to write. Run again to resume.")
    ] = None,
    jointly: Annotated[
        bool, Option("--jointly", help="Of one input: write all free text at once, on one canvas.")
    ] = False,
    replicas: Replicas = None,
    cluster: Cluster = None,
    config: Config = None,
) -> None:
    """Fill a skeleton's slots from an input."""
    from halfbeat.cli import fill_display
    from halfbeat.models.catalog import Catalog
    from halfbeat.settings import load_settings
    from halfbeat.tasks import batch
    from halfbeat.tasks.fill import fill, read_input, read_skeleton

    skeleton = read_skeleton(skeleton_file)
    if input_file and input_file.suffix.lower() in batch.SUFFIXES:
        if watch or jointly:
            flag = "--watch" if watch else "--jointly"
            raise InputError(f"{flag} is for one input, and {input_file} holds many. Drop it.")
        rows = batch.Batch(input_file, skeleton, column, replicas or batch.ROWS_AT_ONCE)
        settings = load_settings(config).naming(model)
        Catalog(settings).require(model, "auto")
        try:
            with pool_for(settings, replicas, cluster) as pool:
                backend = pool.backend(model) if pool else backend_for(model, config)
                records = rows.fill_into(backend, out) if out else rows.fill(backend)
                raise Exit(1 if fill_display.show_batch(rows, records, out) else 0)
        except KeyboardInterrupt:
            if out:
                print(f"Stopped before {out} was written. Run the same command to resume.", file=sys.stderr)
            raise
    if out or column or replicas or cluster:
        raise InputError(
            f"--out and --column need an --input that ends in one of: {', '.join(batch.SUFFIXES)}. "
            "So do --replicas and --cluster."
        )
    if input_file is None:
        text = None if sys.stdin.isatty() else _standard_input() or None
    else:
        text = _standard_input() if input_file == Path("-") else read_input(input_file)
    with fill_display.watching() as show:
        backend = backend_for(model, config)
        result = fill(backend, skeleton, text, on_draft=show if watch else None, jointly=jointly)
    if text is None:
        print("No input was given, so the text above the slots was read.", file=sys.stderr)
    if as_json:
        print(json.dumps(result.as_json()))
    else:
        fill_display.show_result(result)
    result.check()


def _standard_input() -> str:
    from halfbeat.documents.encoding import decode

    try:
        return decode(sys.stdin.buffer.read())
    except UnicodeError as error:
        raise InputError("Standard input is not text. Name a PDF or a Word file with --input.") from error
