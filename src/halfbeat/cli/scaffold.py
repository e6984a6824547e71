import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from halfbeat.cli.options import AsJson


def scaffold(
    prompt_file: Annotated[Path, Argument(help="A prompt that asks for steps.")], as_json: AsJson = False
) -> None:
    """Point out step-by-step phrasing in a prompt, and print a skeleton for the same task."""
    from halfbeat.documents.tables import read_text
    from halfbeat.tasks.scaffold import scaffold

    proposal = scaffold(read_text(prompt_file))
    if as_json:
        print(json.dumps(asdict(proposal)))
        return
    notes = [f'Line {found.line}: "{found.phrase}". {found.advice}' for found in proposal.findings]
    print(*notes or ["No step-by-step phrasing was found."], "", sep="\n", file=sys.stderr)
    print(proposal.skeleton, end="")
