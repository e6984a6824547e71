"""Model-written fixed replies, each with turns that call for it and neighbouring turns that do not."""

import tomllib
from pathlib import Path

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
