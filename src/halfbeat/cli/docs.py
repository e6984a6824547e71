import json
from typing import Annotated

from typer import Option

from halfbeat.cli.options import AsJson, Config, Docs
from halfbeat.errors import InputError


def docs(
    docs: Docs = None,
    file: Annotated[str | None, Option(help="Show only the document with this name.")] = None,
    brief: Annotated[
        bool, Option("--brief", help="Count each document's pieces, without their text.")
    ] = False,
    refresh: Annotated[bool, Option("--refresh", help="Fetch the websites now, even if not due.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show the pieces that were read from each document, and what was skipped and why."""
    from halfbeat.cli.docs_display import overview_lines
    from halfbeat.documents.files import HANDBOOK
    from halfbeat.documents.overview import overview, read_once
    from halfbeat.settings import load_settings

    settings = load_settings(config)
    contents, sites = read_once(docs or settings.docs or HANDBOOK, settings, refresh)
    shown = overview(contents, sites, file, with_pieces=not brief)
    if file is not None and not (shown["files"] or shown["skipped"]):
        raise InputError(f"No document is named {file!r:.200}. `halfbeat docs --brief` lists the names.")
    print(json.dumps(shown) if as_json else "\n".join(overview_lines(shown)))
