"""The bundled handbook's model-written questions."""

import json
from pathlib import Path

from halfbeat.documents.squad import Question


def handbook_questions() -> list[Question]:
    lines = Path(__file__).with_name("handbook-questions.jsonl").read_text(encoding="utf-8").splitlines()
    return [Question(row["question"], tuple(row["answers"])) for row in map(json.loads, lines)]
