"""Every public set that the worker trains on, by its folder. docs/reference/data.md lists the files."""

from collections.abc import Callable
from pathlib import Path

from halfbeat.lab.training.examples import Draw
from halfbeat.lab.training.public import calls, commands, dialogues, labels, prose, records

READERS: dict[str, Callable[[Path], dict[str, Draw]]] = {
    "seal-tools": calls.seal_tools,
    "glaive": calls.glaive,
    "toolrl": calls.toolrl,
    "metatool": calls.metatool,
    "sgd": dialogues.sgd,
    "snips": commands.snips,
    "slurp": commands.slurp,
    "restaurant8k": commands.restaurant8k,
    "nlupp": commands.nlupp,
    "crossner": prose.crossner,
    "wnut17": prose.wnut17,
    "fewrel": prose.fewrel,
    "re-docred": prose.redocred,
    "qamr": prose.qamr,
    "e2e": records.e2e,
    "viggo": records.viggo,
    "clinc150": labels.clinc150,
    "banking77": labels.banking77,
    "goemotions": labels.goemotions,
    "sib200": labels.sib200,
    "cad-nli": labels.entailment,
}


def public_draws(folder: Path) -> dict[str, Draw]:
    """One draw for each kind of example. A set whose folder is missing is skipped."""
    present = [(read, folder / name) for name, read in READERS.items() if (folder / name).is_dir()]
    return {name: draw for read, path in present for name, draw in read(path).items()}
