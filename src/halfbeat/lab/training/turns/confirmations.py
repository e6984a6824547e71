"""Short replies to read-backs and offers. A false yes runs a tool, so they are a set apart."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from halfbeat.lab.training.examples import Example
from halfbeat.lab.training.labelled_lines import labelled_lines
from halfbeat.lab.training.turns.examples import LabelledTurn, only
from halfbeat.models.worker.turn_skeleton import turn_source

CONFIRMATIONS = Path(__file__).with_name("confirmations.toml")
LEAD_INS = ("uh", "um", "oh", "ah", "er", "well", "hmm")
COURTESIES = ("thanks", "thank you", "thanks very much", "thank you so much", "cheers", "thanks a lot")
ENDINGS = {"agrees": (*COURTESIES, "please"), "refuses": (*COURTESIES, "sorry")}
EITHER_WAY = ("thanks", "apology", "acknowledges", "complaint", "abandons")
WORDINGS = 4  # Of each line.
OFFERS = (
    "I don't know that. Shall I take a message?",
    "Nobody is answering. Would you like to leave a message?",
    "Would you like me to put you through to someone?",
    "Shall I use the number that you're calling from?",
)


def confirmation_turns(calls: Sequence[LabelledTurn], rng: random.Random) -> Iterator[LabelledTurn]:
    in_tasks = [turn for turn in calls if turn.kinds and turn.example.instructions]
    read_backs = [turn for turn in in_tasks if turn.kinds["agrees"] and "Shall I" in turn.example.source]
    for kind, lines in labelled_lines(CONFIRMATIONS).items():
        kinds = {"agrees": False} if kind == "misheard" else only(kind, unknown=EITHER_WAY)
        for line in lines:
            # A plain yes is one whatever was asked.
            others = rng.sample(in_tasks, 2 * WORDINGS) if kind == "agrees" and line.startswith("Ye") else []
            for number, turn in enumerate([*rng.sample(read_backs, WORDINGS), *others]):
                words = _varied(line, kind, rng) if number else f"{line}."
                source = f"{turn.example.source.rpartition('User: ')[0]}User: {words}"
                example = replace(turn.example, source=source, values=dict.fromkeys(turn.example.values))
                yield LabelledTurn(example, turn.tools, kinds=kinds)
            for tools in ([], rng.choice(in_tasks).tools) if kind in ENDINGS else ():
                source = turn_source(_varied(line, kind, rng), rng.choice(OFFERS), "", bool(tools))
                yield LabelledTurn(Example(source, (), {}), tools, kinds=kinds)


def _varied(line: str, kind: str, rng: random.Random) -> str:
    before = [rng.choice(LEAD_INS)] * (rng.random() < 0.3)
    after = [rng.choice(ENDINGS[kind])] if kind in ENDINGS and rng.random() < 0.5 else []
    words = ", ".join([*before, line, *after]).capitalize().replace(" i ", " I ")
    return words.lower().replace(",", "") if rng.random() < 0.2 else words + rng.choice([".", ".", "!", ""])
