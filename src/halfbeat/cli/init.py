import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument


def init(folder: Annotated[Path, Argument(help="It is made if it is not there.")] = Path()) -> None:
    """Start a project: settings with the call log on, a folder for documents, and tests."""
    from halfbeat.agent.new_project import write_project

    for name, is_written in write_project(folder).items():
        print(f"{'Wrote' if is_written else 'Kept your'} {folder / name}")
    steps = [f"cd {shlex.quote(str(folder))}"] * (folder != Path())
    steps += ["halfbeat serve    # then open http://127.0.0.1:8000", "halfbeat test"]
    print(
        "\nPut your own files in documents/, and questions about them in tests.csv. Next:\n",
        *steps,
        sep="\n    ",
    )
