"""The turns that the worker learns to understand, and in what shares."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from halfbeat.lab.bench.fill.dialogues import is_for_tuning, taken_slots
from halfbeat.lab.questions.cases import CallerQuestion
from halfbeat.lab.questions.circa import indirect_answers
from halfbeat.lab.questions.replies import labelled_replies
from halfbeat.lab.training.examples import Draw, Example
from halfbeat.lab.training.generated.requests.draws import request_draws
from halfbeat.lab.training.labelled_lines import labelled_lines
from halfbeat.lab.training.public.dialogues import as_slot, state_at, stated
from halfbeat.lab.training.public.reading import Labelled, read_json, read_lines
from halfbeat.lab.training.turns.confirmations import confirmation_turns
from halfbeat.lab.training.turns.examples import CALLS, TURN_KINDS, LabelledTurn, only, written_turns
from halfbeat.lab.training.variations import among
from halfbeat.models.worker.turn_skeleton import PLACES, same_meaning, turn_source
from halfbeat.skeleton.tools import Tool

SHARES = {"calls": 64, "replies": 11, "small_talk": 9, "questions": 6, "circa": 8, "sgd": 6}
SHARES |= {"confirmations": 8, "arguments": 2, "tool_choice": 2, "orders": 1}
GENERATED, WITH_TOOLS_SHARE = 1_500, 0.3
# A set that labels a turn as one thing does not say whether it is one of these as well.
ALONGSIDE = ("greeting", "thanks", "apology", "bad_news", "complaint", "acknowledges", "agrees", "refuses")
RARE = ("person", "repeat", "hold", "abandons", "unsure", *PLACES)  # These are met twice as often.
OPENINGS = ("", "", "Hello! How can I help?", "Is there anything else I can help with?")


def turn_sets(questions: Sequence[CallerQuestion], data: Path | None) -> dict[str, list[LabelledTurn]]:
    rng = random.Random(0)
    calls = [turn for file in sorted(CALLS.glob("*.txt")) for turn in written_turns(file)]
    offers = [turn.tools for turn in calls if turn.tools]

    def alone(said: str, agent: str, kinds: dict[str, bool]) -> LabelledTurn:
        tools = rng.choice(offers) if rng.random() < WITH_TOOLS_SHARE else []
        return LabelledTurn(Example(turn_source(said, agent, "", bool(tools)), (), {}), tools, (), kinds)

    sets = {
        "calls": [*calls, *filter(_is_rare, calls)],
        "small_talk": [
            alone(line, rng.choice(OPENINGS), only(kind, unknown={*ALONGSIDE} - {kind}))
            for kind, lines in labelled_lines(TURN_KINDS).items()
            for line in lines
        ],
        "questions": [
            alone(case.question, rng.choice(OPENINGS), only("asks", unknown=ALONGSIDE[:6]))
            for case in questions
            if case.answerable or case.kind == "near_miss"
        ],
    }
    sets["confirmations"] = list(confirmation_turns(calls, rng))
    sets["replies"] = list(_reply_turns(rng))
    sets |= {name: _generated(draw, rng) for name, draw in request_draws().items() if name in SHARES}
    if data and (data / "circa").is_dir():
        sets["circa"] = [
            LabelledTurn(
                Example(turn_source(answer, question), (), {}),
                [],
                kinds={"agrees": meaning == "yes", "refuses": meaning == "no"},
            )
            for question, answer, meaning in indirect_answers(data, "train")
        ]
    if data and (data / "sgd").is_dir():
        sets["sgd"] = list(_sgd_turns(data / "sgd", rng))
    for turns in sets.values():
        rng.shuffle(turns)
    return sets


def turn_order(sets: Mapping[str, Sequence[LabelledTurn]]) -> Callable[[int], LabelledTurn]:
    """The turn to learn from at each count. No set repeats one until it has given them all."""
    cycle = [(name, at) for name in sets for at in range(SHARES[name])]
    random.Random(0).shuffle(cycle)

    def turn(count: int) -> LabelledTurn:
        rounds, place = divmod(count, len(cycle))
        name, at = cycle[place]
        return sets[name][(rounds * SHARES[name] + at) % len(sets[name])]

    return turn


def _is_rare(turn: LabelledTurn) -> bool:
    return len(turn.requested) > 1 or bool(turn.wrong) or any(turn.kinds.get(kind) for kind in RARE)


def _reply_turns(rng: random.Random) -> Iterator[LabelledTurn]:
    """Turns beside the examples of a fixed reply, which they do or do not call for."""
    for reply in labelled_replies("train"):
        for said in (*reply.same, *reply.other):
            slot = same_meaning(rng.sample(reply.when, len(reply.when)))
            value = slot.options[0].value if said in reply.same else None
            yield LabelledTurn(Example(turn_source(said), (slot,), {slot.name: value}))


def _generated(draw: Draw, rng: random.Random) -> list[LabelledTurn]:
    turns = []
    for example in (draw(rng) for _ in range(GENERATED)):
        if "\n" in example.source:
            continue
        example = among(example, "" if example.source.startswith("User: ") else "User: ", "")
        if [slot.name for slot in example.slots] == ["tool"]:
            tools = [Tool(str(each.value), each.description) for each in example.slots[0].options]
            requested = [*filter(None, [example.values["tool"]])]
            turns.append(LabelledTurn(replace(example, slots=(), values={}), tools, requested))
        else:
            turns.append(LabelledTurn(example))
    return turns


def _sgd_turns(folder: Path, rng: random.Random) -> Iterator[LabelledTurn]:
    """The values that each turn adds to the state. A slot whose new value is not in view is left out."""
    services = {service["service_name"]: service for service in read_json(folder / "train-schema.json")}
    for turns in (row["turns"] for row in read_lines(folder / "train.jsonl") if not is_for_tuning(row)):
        at = rng.randrange(0, len(turns), 2)
        source = turn_source(turns[at]["text"], turns[at - 1]["text"] if at else "")
        for name, state in turns[at]["state"].items():
            before, service, labelled = state_at(turns[:at], name), services[name], list[Labelled]()
            if state["intent"] == "NONE":
                continue
            [intent] = (each for each in service["intents"] if each["name"] == state["intent"])
            for slot in (as_slot(each, True) for each in service["slots"]):
                now = state["slots"].get(slot.name)
                is_new = now and not {*now} & {*before.get(slot.name, ())}
                if slot.name in taken_slots([intent]):
                    labelled += stated(source, slot, now, True, False) if is_new else [(slot, None)]
            values = {slot.name: value for slot, value in labelled}
            if labelled and (any(values.values()) or rng.random() < 0.4):
                instructions = Tool(intent["name"], intent["description"]).instructions
                yield LabelledTurn(Example(source, tuple(slot for slot, _ in labelled), values, instructions))
