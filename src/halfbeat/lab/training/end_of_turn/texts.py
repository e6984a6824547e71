"""Callers' whole turns as text, each after the agent's words."""

import csv
import itertools
import json
import random
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from halfbeat.documents.squad import read_split
from halfbeat.lab.bench.fill.cases import json_lines, public_data
from halfbeat.lab.bench.turns.consultations import TurnScript, patients_turns
from halfbeat.lab.questions.circa import indirect_answers
from halfbeat.lab.questions.sets import businesses, doc2dial
from halfbeat.lab.training.turns.examples import CALLS

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_OPENINGS = ("", "", "", "", "Hello, how can I help?", "Is there anything else?", "Thanks for calling.")
_PHONES = ("phone number", "phone", "number", "callback number", "mobile number", "contact number")
_ASKING = ("What is the {}?", "What is your {}?", "And your {}?", "Can I have your {}, please?")
_LEAD_INS = ("", "", "", "", "It's", "It is", "Sure, it's", "Yes,", "That's", "My {} is", "The {} is")
# Each # is any digit, and each N one from 2 to 9.
_PHONE_FORMS = ("N##, ###, ####",) * 5 + (
    "1, N##, ###, ####",
    "07###, ###, ###",
    "0N#, ####, ####",
    "01##, ###, ####",
)


def is_held_out(name: str) -> bool:
    """From the model of the words, so that the head learns how far to trust it on turns that are new."""
    return zlib.crc32(name.encode()) % 10 == 0


def written_calls(held_out: bool) -> Iterator[TurnScript]:
    for file in sorted(CALLS.glob("*.txt")):
        agent = ""
        for line in file.read_text(encoding="utf-8").splitlines() * (is_held_out(file.stem) == held_out):
            if said := re.fullmatch(r"C: (.+) => .+", line):
                yield TurnScript(agent, (said[1],))
            agent = line.partition(": ")[2] if re.match(r"A[:(]", line) else ""


def written_questions(data: Path, held_out: bool) -> Iterator[TurnScript]:
    for business in businesses("train", data):
        if is_held_out(business.name) == held_out:
            yield from (TurnScript("", (case.question,)) for case in business.cases)


def training_turns(data: Path) -> dict[str, tuple[list[TurnScript], float]]:
    """By source, with its share of the examples."""
    rng = random.Random(0)
    with public_data(data):
        asked = doc2dial("train", data, 10_000)
        commands = [row["text"] for row in json_lines(data / "slurp" / "train.jsonl.gz")]
        articles = read_split(data, "train")
        trivia = [each.text for one in articles for part in one.paragraphs for each in part.questions]
        sources = {
            "calls": ([*written_calls(False)], 20),
            "questions": ([*written_questions(data, False)], 9),
            "sgd": ([*_sgd(data)], 15),
            "star": ([*_star(data)], 17),
            "primock57": ([*patients_turns(data, "train")], 6),
            "circa": ([TurnScript(q, (a,)) for q, a, _ in indirect_answers(data, "train")], 8),
            "asked": ([TurnScript("", (case.question,)) for each in asked for case in each.cases], 3),
            "slurp": ([TurnScript("", (text,)) for text in commands], 3),
            "squad": ([TurnScript("", (text,)) for text in trivia], 10),
            "evi": ([*_evi(data)], 3),
            "numbers": ([_dictated(rng) for _ in range(8_000)], 6),
        }
    # A question may follow anything that the agent has said.
    statements = [turn.agent_said for turn in sources["calls"][0] if turn.agent_said.endswith(".")]

    def in_a_call(turn: TurnScript) -> TurnScript:
        return turn._replace(agent_said=turn.agent_said or rng.choice(rng.choice([_OPENINGS, statements])))

    return {name: ([*map(in_a_call, turns)], share) for name, (turns, share) in sources.items()}


def _sgd(data: Path) -> Iterator[TurnScript]:
    for dialogue in json_lines(data / "sgd" / "train.jsonl.gz"):
        lines = ["", *(turn["text"] for turn in dialogue["turns"])]
        yield from (TurnScript(agent, (said,)) for agent, said in zip(lines[::2], lines[1::2], strict=False))


def _star(data: Path) -> Iterator[TurnScript]:
    for file in sorted((data / "star" / "dialogues").iterdir()):
        events = json.loads(file.read_text(encoding="utf-8"))["Events"]
        said = [each for each in events if each.get("Action") in ("utter", "pick_suggestion")]
        for before, turn in itertools.pairwise([{"Agent": "Wizard", "Text": ""}, *said]):
            if (before["Agent"], turn["Agent"]) == ("Wizard", "User"):
                yield TurnScript(before["Text"], (turn["Text"],))


def _evi(data: Path) -> Iterator[TurnScript]:
    """The speakers that `bench call evi` keeps for tuning."""
    names = {"postcode": "postcode", "dob": "date of birth", "name": "name"}
    lines = (data / "evi" / "dialogues.en.tsv").read_text(encoding="utf-8").splitlines()
    for row in csv.DictReader(lines, delimiter="\t"):
        if zlib.crc32(row["speaker_id"].encode()) % 5 == 0 and row["item"] in names:
            yield TurnScript(f"What is the {names[row['item']]}?", (row["transcription"],))


def _dictated(rng: random.Random) -> TurnScript:
    name, form = rng.choice(_PHONES), rng.choice(_PHONE_FORMS)
    if rng.random() < 0.1:
        name, form = "card number", "N###, ####, ####, ####"
    digits = re.sub("[N#]", lambda mark: str(rng.randint(2 * (mark[0] == "N"), 9)), form)
    if rng.random() < 0.25:
        digits = re.sub(r"\d", lambda digit: f" {_DIGITS[int(digit[0])]}", digits)
    first, *rest = digits.split(",")
    if rng.random() < 0.2:
        return TurnScript("", (f"My {name} is {first}", *rest))
    return TurnScript(
        rng.choice(_ASKING).format(name), (f"{rng.choice(_LEAD_INS).format(name)} {first}", *rest)
    )
