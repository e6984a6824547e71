"""Model-written fixed replies, each with turns that call for it and neighbouring turns that do not."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from halfbeat.documents.squad import Split


class LabelledReply(BaseModel, frozen=True):
    business: str = ""
    when: tuple[str, ...]
    same: tuple[str, ...]
    other: tuple[str, ...]


def labelled_replies(split: Split) -> list[LabelledReply]:
    text = (Path(__file__).with_name(split) / "replies.toml").read_text(encoding="utf-8")
    return [LabelledReply.model_validate(each) for each in tomllib.loads(text)["replies"]]


class LabelledAnswer(BaseModel, frozen=True):
    """An answer that an operator might mend: one that the documents lack, or one that overrules them."""

    business: str
    kind: Literal["gap", "correction"]
    question: str
    answer: str
    same: tuple[str, ...]
    other: tuple[str, ...]
    also_answers: tuple[str, ...] = ()  # Those of the business's own questions that it may rightly take.


def labelled_answers(split: Split) -> list[LabelledAnswer]:
    text = (Path(__file__).with_name(split) / "mended.toml").read_text(encoding="utf-8")
    return [LabelledAnswer.model_validate(each) for each in tomllib.loads(text)["answers"]]
