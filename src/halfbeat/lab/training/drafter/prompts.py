"""What the planner is asked, so that the drafter can learn from its replies."""

import random
import re
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

from faker import Faker

from halfbeat.dialogue.local_planner import PERSONA
from halfbeat.documents.squad import read_articles, read_split
from halfbeat.lab.training.generated.documents.draws import document_draws
from halfbeat.lab.training.public.reading import read_lines
from halfbeat.models.generation.chat import SYSTEM
from halfbeat.models.interface import Message

Ask = Callable[[random.Random], list[Message]]
_MOST_WORDS = 70  # Reading a token costs as much as writing one, and teaches less.


def asks(data_folder: Path | None, own: Sequence[str] = ()) -> Ask:
    """`own` are prompts like the user's, which then make up half of all."""
    written = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text("utf-8"))
    lists = {name: re.split(r"\|\n?", text) for name, text in written.items()}
    titles, questions, texts, remarks = _public(data_folder) if data_folder else ([], [], [], [])
    faker, message = Faker(), document_draws()["messages"]

    def filled(kind: str, rng: random.Random) -> str:
        faker.seed_instance(rng.random())
        text = rng.choice(texts) if texts and rng.random() < 0.8 else message(rng).source
        return rng.choice(lists[kind]).format(
            thing=rng.choice(titles if titles and rng.random() < 0.35 else lists["things"]),
            doing=rng.choice(lists["doings"]),
            job=faker.job().partition(",")[0].lower(),
            place=faker.country(),
            text=_opening(text, _MOST_WORDS if kind == "summary" else _MOST_WORDS // 2),
        )

    def ask(rng: random.Random) -> list[Message]:
        if own and rng.random() < 0.5:
            return [Message("system", SYSTEM), Message("user", rng.choice(own))]
        if remarks and rng.random() < 0.3:
            system = rng.choice([PERSONA, PERSONA, SYSTEM])
            return [Message("system", system), Message("user", rng.choice(rng.choice([remarks, questions])))]
        [kind] = rng.choices(["about", "advice", "rewrite", "summary"], [4, 2.5, 2, 1.5])
        spoken = kind in ("about", "advice") and rng.random() < 0.15
        return [Message("system", PERSONA if spoken else SYSTEM), Message("user", filled(kind, rng))]

    return ask


def _public(folder: Path) -> tuple[list[str], list[str], list[str], list[str]]:
    """Titles, questions, texts and spoken remarks."""
    more = sorted([*folder.glob("squad/train-*"), *folder.glob("squadshifts/*")])
    sets = [read_split(folder, "train"), *map(read_articles, more)]
    paragraphs = [[each for article in articles for each in article.paragraphs] for articles in sets]
    even = [each for group in paragraphs for each in random.Random(0).choices(group, k=2_000)]
    return (
        [article.title for articles in sets[:2] for article in articles if len(article.title) < 40],
        [question.text for each in even for question in each.questions],
        [each.text for each in even],
        [row["text"] for row in read_lines(folder / "slurp" / "train.jsonl")],
    )


def _opening(text: str, most_words: int) -> str:
    first, *others = re.split(r"(?<=[.!?])(?=\s)", text.strip())
    for sentence in others:
        if len((first + sentence).split()) > most_words:
            break
        first += sentence
    return first[: most_words * 10]
