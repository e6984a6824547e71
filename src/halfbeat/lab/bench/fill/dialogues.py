"""Schema-Guided Dialogue: the state after each of the user's turns, and the calls that the system made."""

import gzip
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from halfbeat.lab.bench.fill.cases import CallCase, Case, Split, json_lines, public_data
from halfbeat.models.interface import Message
from halfbeat.skeleton.schema import from_schema
from halfbeat.skeleton.tools import Tool

Json = Mapping[str, Any]

NO_PREFERENCE = "dontcare"
# Most test services are not among the training ones, so whole services are held out.
TUNING_SERVICES = ("Buses_2", "Hotels_2", "Music_1")


def is_for_tuning(dialogue: Json) -> bool:
    return any(name in TUNING_SERVICES for turn in dialogue["turns"] for name in turn.get("state", ()))


def taken_slots(intents: Iterable[Json]) -> list[str]:
    """A state holds the slots that some intent takes, and not those that only results have."""
    return [name for intent in intents for name in (*intent["required_slots"], *intent["optional_slots"])]


def state_cases(data: Path, split: Split) -> list[Case]:
    """The dialogue up to each of the user's turns, and a service's state after it."""
    cases = []
    with public_data(data / "sgd"):
        services, dialogues = read_dialogues(data, split)
        skeletons = {
            name: from_schema(
                service_schema(service, service["intents"]) | {"description": service["description"]}
            )
            for name, service in services.items()
        }
        for dialogue in dialogues:
            lines = []
            for turn in dialogue["turns"]:
                lines.append(f"{turn['speaker'].capitalize()}: {turn['text']}")
                for service, state in turn.get("state", {}).items():
                    skeleton = skeletons[service]
                    spellings = {name: tuple(values) for name, values in state["slots"].items()}
                    wanted = dict.fromkeys(slot.name for slot in skeleton.slots) | spellings
                    cases.append(Case("\n".join(lines), skeleton, wanted))
    return cases


def call_cases(data: Path, split: Split) -> list[CallCase]:
    """The dialogue before each call, with its service's intents as the tools.

    A call's own parameters are canonical, as in 2019-03-08, so the labels are the state's spellings.
    """
    cases = []
    with public_data(data / "sgd"):
        services, dialogues = read_dialogues(data, split)
        tools = {name: _tools(service) for name, service in services.items()}
        for dialogue in dialogues:
            messages: list[Message] = []
            states: dict[str, Json] = {}
            for turn in dialogue["turns"]:
                if call := turn.get("call"):
                    offered, said = tools[call["service"]], states[call["service"]]["slots"]
                    names = offered[call["method"]].parameters["properties"]
                    wanted = {name: tuple(said[name]) if name in said else None for name in names}
                    cases.append(CallCase(tuple(messages), tuple(offered.values()), call["method"], wanted))
                messages.append(Message("user" if turn["speaker"] == "USER" else "assistant", turn["text"]))
                states |= turn.get("state", {})
    return cases


def read_dialogues(data: Path, split: Split) -> tuple[dict[str, Json], list[Json]]:
    part = "test" if split == "test" else "train"
    services = json.loads(gzip.decompress((data / "sgd" / f"{part}-schema.json.gz").read_bytes()))
    dialogues = json_lines(data / "sgd" / f"{part}.jsonl.gz")
    return (
        {service["service_name"]: service for service in services},
        [dialogue for dialogue in dialogues if split == "test" or is_for_tuning(dialogue)],
    )


def _tools(service: Json) -> dict[str, Tool]:
    return {
        intent["name"]: Tool(
            intent["name"],
            intent["description"],
            service_schema(service, [intent]) | {"required": intent["required_slots"]},
        )
        for intent in service["intents"]
    }


def service_schema(service: Json, intents: Iterable[Json]) -> dict[str, Any]:
    taken = taken_slots(intents)
    properties = {
        slot["name"]: {"type": "string", "description": slot["description"]}
        | ({"enum": [*slot["possible_values"], NO_PREFERENCE]} if slot["is_categorical"] else {})
        for slot in service["slots"]
        if slot["name"] in taken
    }
    return {"type": "object", "properties": properties}
