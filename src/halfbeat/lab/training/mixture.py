"""What the worker is trained on, and in what shares."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

from halfbeat.documents.squad import Article, read_articles, read_split
from halfbeat.errors import SettingError
from halfbeat.lab.training.examples import Draw, Example
from halfbeat.lab.training.generated.documents.draws import document_draws
from halfbeat.lab.training.generated.requests.draws import request_draws
from halfbeat.lab.training.public.sets import public_draws
from halfbeat.lab.training.questions import excerpt_draw, paragraph_draw
from halfbeat.lab.training.variations import among
from halfbeat.skeleton.slots import Kind

# In examples of about 1,500. A small set gets few, or it would be learned by heart.
SHARES = {
    "excerpts": 250,
    "paragraphs": 55,
    "everyday": 10,
    "own_questions": 100,
    "records": 50,
    "qamr": 12,
    "invoices": 55,
    "messages": 65,
    "arguments": 130,
    "tool_choice": 55,
    "judgements": 25,
    "call_arguments": 90,
    "call_tool": 60,
    "orders": 45,
    "seal_tool": 15,
    "seal_arguments": 12,
    "seal_composed": 30,
    "metatool_tool": 15,
    "glaive_tool": 1,
    "glaive_arguments": 1,
    "toolrl_tool": 2,
    "toolrl_arguments": 2,
    "sgd_state": 190,
    "sgd_tool": 8,
    "sgd_last_turn": 40,
    "snips": 130,
    "slurp": 12,
    "restaurant8k": 8,
    "nlupp_slots": 5,
    "nlupp_intents": 10,
    "crossner": 15,
    "wnut17": 5,
    "fewrel": 20,
    "redocred": 4,
    "e2e": 6,
    "viggo": 6,
    "clinc150_intent": 15,
    "clinc150_tool": 8,
    "banking77": 10,
    "goemotions": 15,
    "sib200": 3,
    "entailment": 8,
}


def training_draws(data_folder: Path | None, own_questions: Sequence[Path] = ()) -> dict[str, Draw]:
    draws = document_draws() | request_draws()
    draws["everyday"] = excerpt_draw(read_articles(Path(__file__).with_name("everyday.json")))
    if own_questions:
        draws["own_questions"] = excerpt_draw(_articles(own_questions))
    if data_folder:
        more = [*data_folder.glob("squad/train-*"), *data_folder.glob("squadshifts/*")]
        articles = read_split(data_folder, "train") + _articles(sorted(more))
        draws |= {"excerpts": excerpt_draw(articles), "paragraphs": paragraph_draw(articles)}
        draws |= public_draws(data_folder)
        prose = [paragraph.text for article in articles for paragraph in article.paragraphs]
        draws |= {name: _with_prose(draws[name], prose) for name in ("invoices", "messages", "arguments")}
    return draws


def parse_shares(given: Sequence[str], draws: Mapping[str, Draw]) -> dict[str, int]:
    pairs = [each.partition("=")[::2] for each in given]
    if not all(name in draws and share.isdecimal() for name, share in pairs):
        raise SettingError(f"--share takes NAME=NUMBER, and the names are {', '.join(sorted(draws))}.")
    return {name: int(share) for name, share in pairs}


def mixed(draws: Mapping[str, Draw], changed_shares: Mapping[str, int] = {}) -> Draw:
    choices, shares = list(draws.values()), [changed_shares.get(name, SHARES[name]) for name in draws]

    def draw(rng: random.Random) -> Example:
        return rng.choices(choices, shares)[0](rng)

    return draw


def _with_prose(draw: Draw, prose: Sequence[str]) -> Draw:
    """Now and then unrelated text stands around the source, or in its place, as in a long input's windows."""

    def drawn(rng: random.Random) -> Example:
        example, chance = draw(rng), rng.random()
        if chance < 0.03:
            copied = (slot for slot in example.slots if slot.kind not in (Kind.CHOICE, Kind.BOOLEAN))
            return Example(rng.choice(prose), tuple(copied), {}, example.instructions)
        if chance < 0.1:
            before, after = (rng.choice(prose) * (rng.random() < 0.6) for _ in range(2))
            return among(example, f"{before}\n\n", f"\n\n{after}")
        return example

    return drawn


def _articles(files: Sequence[Path]) -> list[Article]:
    return [article for file in files for article in read_articles(file)]
