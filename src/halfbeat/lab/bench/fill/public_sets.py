"""SNIPS requests, as skeletons with labels."""

from pathlib import Path

from halfbeat.lab.bench.fill.cases import Case, Split, json_lines, public_data
from halfbeat.skeleton.schema import from_schema

UNSEEN_INTENTS = ("GetWeather", "SearchCreativeWork")
TUNING_ROWS = 100  # The last of each intent's training rows.


def snips_cases(data: Path, split: Split, unseen: bool) -> list[Case]:
    """An intent's name is the instructions, and its slots are optional text with no descriptions."""
    cases = []
    with public_data(data / "snips"):
        rows = json_lines(data / "snips" / ("test.jsonl.gz" if split == "test" else "train.jsonl.gz"))
        for intent in sorted({row["intent"] for row in rows if (row["intent"] in UNSEEN_INTENTS) == unseen}):
            own = [row for row in rows if row["intent"] == intent]
            names = sorted({name for row in own for name in row["slots"]})
            properties = {name: {"type": "string"} for name in names}
            skeleton = from_schema({"type": "object", "description": intent, "properties": properties})
            cases += [
                Case(row["text"], skeleton, dict.fromkeys(names) | row["slots"])
                for row in (own if split == "test" else own[-TUNING_ROWS:])
            ]
    return cases
