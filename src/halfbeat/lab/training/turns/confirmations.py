"""Short replies to the written calls' read-backs. A false yes runs a tool, so they are a set apart."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from halfbeat.lab.training.labelled_lines import labelled_lines
from halfbeat.lab.training.turns.examples import LabelledTurn, only

CONFIRMATIONS = Path(__file__).with_name("confirmations.toml")
LEAD_INS = ("uh", "um", "oh", "ah", "er", "well", "hmm")
COURTESIES = ("thanks", "thank you", "thanks very much", "thank you so much", "cheers", "thanks a lot")
ENDINGS = {"agrees": (*COURTESIES, "please"), "refuses": (*COURTESIES, "sorry")}
EITHER_WAY = ("thanks", "apology", "acknowledges", "complaint", "abandons")
WORDINGS = 4  # Of each line.


def confirmation_turns(calls: Sequence[LabelledTurn], rng: random.Random) -> Iterator[LabelledTurn]:
    read_backs = [
        turn
        for turn in calls
        if turn.kinds.get("agrees") and turn.example.instructions and "Shall I" in turn.example.source
    ]
    for kind, lines in labelled_lines(CONFIRMATIONS).items():
        kinds = {"agrees": False} if kind == "misheard" else only(kind, unknown=EITHER_WAY)
        for line in lines:
            for number in range(WORDINGS):
                turn, words = rng.choice(read_backs), _varied(line, kind, rng) if number else f"{line}."
                source = f"{turn.example.source.rpartition('User: ')[0]}User: {words}"
                example = replace(turn.example, source=source, values=dict.fromkeys(turn.example.values))
                yield LabelledTurn(example, turn.tools, kinds=kinds)


def _varied(line: str, kind: str, rng: random.Random) -> str:
    before = [rng.choice(LEAD_INS)] * (rng.random() < 0.3)
    after = [rng.choice(ENDINGS[kind])] if kind in ENDINGS and rng.random() < 0.5 else []
    words = ", ".join([*before, line, *after]).capitalize().replace(" i ", " I ")
    return words.lower().replace(",", "") if rng.random() < 0.2 else words + rng.choice([".", ".", "!", ""])
