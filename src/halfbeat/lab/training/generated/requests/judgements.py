"""Short texts to classify, assembled from model-written parts.

A part carries its labels as `{tag other_tag}`, and a value to copy as `{tag=value}`. Under `== family`, a
`>` line is a pattern for a text, and any other line a question: `name/other_name; Description; tag:option,
...`. The first option whose tag the text has is the answer. `a+b` is either tag, `*` always fits, `x~y` are
wordings of an option, and a question that no option fits is not asked. `?tag` is a boolean, `?!tag` its
opposite, and `=tag` text to copy. `a?tag` is asked only of a text with the tag `a`.
"""

import random
import re
from collections.abc import Mapping
from typing import Any

from halfbeat.lab.training.examples import Example
from halfbeat.lab.training.generated.requests.grammar import FOLDER, Grammar, sections, tidy
from halfbeat.skeleton.slots import Kind, Option, Slot

_LABEL = re.compile(r"\{([\w ]+)(?:=([^}]*))?\}")


def read_families() -> list[list[str]]:
    return [lines for _, lines in sections(FOLDER / "judgements.txt")]


def _choice(name: str, description: str, rule: str, tags: set[str], rng: random.Random) -> tuple[Slot, Any]:
    wording, case = rng.randrange(12), rng.choice((str, str, str, str.upper, str.title))
    options: list[str | int] = []
    answers = []
    for part in rule.split(", "):
        needs, _, names = part.partition(":")
        words = (names or needs).split("~")
        word = words[wording % len(words)]
        options.append(int(word) if word.isdigit() else case(word))
        if needs == "*" or tags.intersection(needs.split("+")):
            answers.append(options[-1])
    options = list(dict.fromkeys(options))
    rng.shuffle(options)
    if all(isinstance(option, int) for option in options):
        options.sort()
    slot = Slot(name, Kind.CHOICE, description, options=tuple(map(Option, options)))
    return slot, answers[0] if answers else None


def _ask(question: str, labels: Mapping[str, str], grammar: Grammar) -> tuple[Slot, Any] | None:
    names, pattern, rule = question.split("; ")
    name, description = grammar.rng.choice(names.split("/")), tidy(grammar.say(pattern))
    if rule[0] == "=":
        return Slot(name, description=description, required=False), labels.get(rule[1:])
    if "?" in rule:
        needs, _, rule = rule.partition("?")
        if needs and not labels.keys() & needs.split("+"):
            return None
        holds = bool(labels.keys() & rule.lstrip("!").split("+")) != (rule[0] == "!")
        if grammar.rng.random() < 0.15:
            options = (Option("yes"), Option("no"))
            return Slot(name, Kind.CHOICE, description, options=options), "yes" if holds else "no"
        return Slot(name, Kind.BOOLEAN, description), holds
    slot, answer = _choice(name, description, rule, set(labels), grammar.rng)
    return None if answer is None else (slot, answer)


def judgement(family: list[str], grammar: Grammar) -> Example:
    rng = grammar.rng
    text = grammar.say(rng.choice([line[1:] for line in family if line[0] == ">"]))
    labels = {tag: value for tags, value in _LABEL.findall(text) for tag in tags.split()}
    questions = [line for line in family if line[0] != ">"]
    rng.shuffle(questions)
    asked = {found[0].name: found for question in questions if (found := _ask(question, labels, grammar))}
    kept = list(asked.values())[: rng.randint(1, 5)]
    return Example(
        tidy(_LABEL.sub(lambda label: label[2] or "", text)),
        tuple(slot for slot, _ in kept),
        {slot.name: answer for slot, answer in kept},
    )
