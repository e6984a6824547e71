"""Schema-Guided Dialogue: the state that a dialogue has reached, and the tool that its last turn asks for."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from halfbeat.lab.bench.fill.dialogues import NO_PREFERENCE, is_for_tuning, taken_slots
from halfbeat.lab.training.examples import Draw, Example
from halfbeat.lab.training.public.reading import (
    Labelled,
    RowSampler,
    choice,
    example,
    number_places,
    places,
    read_json,
    read_lines,
)
from halfbeat.lab.training.public.toolbox import LabelledCall, tool_choice
from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.skeleton.tools import Tool, choice_of

Json = Mapping[str, Any]
Moment = tuple[Sequence[Json], int, str]  # A dialogue's turns, a user's turn in it, and the service meant.
Wish = tuple[Sequence[Json], int, str, str | None]  # A moment, and the intent that it asks for.

# Domains whose opening requests read alike.
ALIKE = {"Media": "Movies", "Travel": "Events", "Calendar": "Events", "Homes": "Hotels"}
WHOLE_SHARE = 0.7


def domain(service: str) -> str:
    name = service.partition("_")[0]
    return ALIKE.get(name, name)


def transcript(turns: Sequence[Json], rng: random.Random) -> str:
    if len(turns) == 1 and rng.random() < 0.5:
        return str(turns[0]["text"])
    names = {"USER": "User", "SYSTEM": rng.choice(("Assistant", "System"))}
    return "\n".join(f"{names[turn['speaker']]}: {turn['text']}" for turn in turns)


def state_at(turns: Sequence[Json], service: str) -> Json:
    """The service's slots at the end of these turns."""
    states = (turn["state"][service] for turn in reversed(turns) if service in turn.get("state", ()))
    return dict(next(states, {"slots": {}})["slots"])


def as_slot(schema: Json, as_published: bool) -> Slot:
    """As published, every closed slot is a choice among strings, of which one is for no preference."""
    name, description, values = schema["name"], schema["description"], schema["possible_values"]
    if not schema["is_categorical"]:
        return Slot(name, Kind.TEXT, description, required=False)
    if as_published:
        return choice(name, [*values, NO_PREFERENCE], description)
    if set(values) == {"True", "False"}:
        return Slot(name, Kind.BOOLEAN, description, required=False)
    return choice(name, values, description)


class Services:
    """Each service's schema, followed by its paraphrases, which list slots and intents in the same order."""

    def __init__(self, schemas: Sequence[Sequence[Json]]) -> None:
        self.wordings = {variants[0]["service_name"]: variants for variants in zip(*schemas, strict=True)}

    def intent(self, service: str, name: str, wording: Json) -> Json:
        names = [intent["name"] for intent in self.wordings[service][0]["intents"]]
        return dict(wording["intents"][names.index(name)])

    def tool(self, intent: Json) -> Tool:
        properties = dict.fromkeys(taken_slots([intent]), "")
        return Tool(intent["name"], intent["description"].rstrip(".") + ".", {"properties": properties})

    def strangers(self, turns: Sequence[Json], count: int, rng: random.Random) -> list[Tool]:
        """Tools of domains that these turns do not speak of."""
        taken = {domain(name) for turn in turns for name in turn.get("state", ())}
        others = [name for name in self.wordings if domain(name) not in taken]
        drawn = rng.sample(others, min(count, len(others)))
        return [self.tool(rng.choice(rng.choice(self.wordings[name])["intents"])) for name in drawn]

    def choose(self, moment: Moment, rng: random.Random) -> Example | None:
        turns, at, service = moment
        intent = self.intent(
            service, turns[at]["state"][service]["intent"], rng.choice(self.wordings[service])
        )
        wrong = self.strangers([turns[at]], 6, rng)
        return tool_choice(LabelledCall(turns[at]["text"], self.tool(intent)), wrong, rng)

    def choose_last(self, wish: Wish, rng: random.Random) -> Example | None:
        """The tool for the last turn, among the service's own and those that earlier turns used."""
        turns, at, service, wanted = wish
        wording, earlier = rng.choice(self.wordings[service]), turns[:at]
        used = sorted({name for turn in earlier for name in turn.get("state", ())})
        tools = self.strangers(turns, rng.choice((0, 0, 1, 2)), rng) + [
            self.tool(intent)
            for name in used
            if domain(name) != domain(service) and rng.random() < 0.6
            for intent in rng.choice(self.wordings[name])["intents"]
        ]
        answer = None
        if not tools or rng.random() < 0.85:
            tools += map(self.tool, wording["intents"])
            answer = wanted and self.intent(service, wanted, wording)["name"]
        start = max(0, at - rng.choice([4, 6, 8, 12, at]))
        offered = {tool.name: tool for tool in tools}.values()
        return example(transcript(turns[start : at + 1], rng), [(choice_of(offered), answer)])

    def state(self, moment: Moment, rng: random.Random) -> Example | None:
        turns, at, service = moment
        start = 0 if rng.random() < WHOLE_SHARE else max(0, at - rng.choice([1, 1, 3, 3, 5, 7]))
        source, wording = transcript(turns[start : at + 1], rng), rng.choice(self.wordings[service])
        intents, instructions = wording["intents"], wording["description"]
        if (active := turns[at]["state"][service]["intent"]) != "NONE" and rng.random() < 0.35:
            intents = [self.intent(service, active, wording)]
            instructions = self.tool(intents[0]).instructions
        earlier, now = state_at(turns[:start], service), state_at(turns[: at + 1], service)
        # After a change of service, a value may be carried over from turns that are not shown.
        all_shown = not start or all(set(turn.get("state", ())) <= {service} for turn in turns[: at + 1])
        as_published = rng.random() < 0.55
        labelled: list[Labelled] = []
        for original, schema in zip(self.wordings[service][0]["slots"], wording["slots"], strict=True):
            name, slot = original["name"], as_slot(schema, as_published)
            if slot.name not in taken_slots(intents):
                continue
            if name not in now or (now[name] == [NO_PREFERENCE] and not (as_published and slot.options)):
                labelled.append((slot, None))
            else:
                said_here = all_shown and earlier.get(name) != now[name]
                labelled += stated(source, slot, now[name], said_here, not as_published)
        if start and all(value is None for _, value in labelled) and rng.random() < 0.8:
            return None
        return example(source, labelled, instructions if rng.random() < 0.8 else "")


def stated(source: str, slot: Slot, texts: Sequence[str], said_here: bool, typed: bool) -> list[Labelled]:
    """The slot with its label, or nothing if the source may not hold the value."""
    text = texts[0]
    if slot.kind is Kind.TEXT:
        found = [span for text in texts for span in places(source, text)]
        # The user's own spelling comes before the one that was read back.
        own = [span for span in found if source.startswith("User", source.rfind("\n", 0, span.start) + 1)]
        last = max(own or found, key=lambda span: (span.end, -span.start), default=None)
        return [(slot, source[last.start : last.end])] if last else []
    if slot.kind is Kind.BOOLEAN:
        return [(slot, text == "True")] * said_here
    if typed and said_here and text.isdigit() and len(found := number_places(source, int(text))) == 1:
        return [(Slot(slot.name, Kind.INTEGER, slot.description, required=False), found[0])]
    offered = any(option.value == text for option in slot.options)
    return [(slot, text)] * (offered and (said_here or (not text.isdigit() and bool(places(source, text)))))


def wishes(turns: Sequence[Json]) -> Iterator[Wish]:
    """A turn asks for an intent from when it is named until it is called, and when it is called again."""
    served: dict[str, str] = {}
    for at, turn in enumerate(turns[:-1]):
        states, call = turn.get("state", {}), turns[at + 1].get("call")
        waiting = [name for name in states if states[name]["intent"] not in ("NONE", served.get(name))]
        if call:
            served[call["service"]] = call["method"]
            yield turns, at, call["service"], call["method"]
        elif waiting:
            yield turns, at, waiting[-1], states[waiting[-1]]["intent"]
        # A new value after a call is a result being accepted or a second try, which the labels do not tell.
        elif states and all(states[name]["slots"] == state_at(turns[:at], name) for name in states):
            yield turns, at, next(iter(states)), None


def sgd(folder: Path) -> dict[str, Draw]:
    schemas = [read_json(folder / "train-schema.json")]
    with suppress(FileNotFoundError):
        schemas += [read_json(folder.parent / f"sgd-x/v{number}/schema.json") for number in range(1, 6)]
    services = Services(schemas)
    dialogues = [row["turns"] for row in read_lines(folder / "train.jsonl") if not is_for_tuning(row)]
    openings: list[Moment] = []
    moments: list[Moment] = []
    for turns in dialogues:
        met: set[str] = set()
        for at, turn in enumerate(turns):
            for service, state in turn.get("state", {}).items():
                moments.append((turns, at, service))
                openings += [moments[-1]] * (service not in met and state["intent"] != "NONE")
                met.add(service)
    return {
        "sgd_state": RowSampler(moments, services.state),
        "sgd_tool": RowSampler(openings, services.choose),
        "sgd_last_turn": RowSampler(
            [wish for turns in dialogues for wish in wishes(turns)], services.choose_last
        ),
    }
