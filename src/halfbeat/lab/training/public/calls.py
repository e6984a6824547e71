"""Function-calling sets."""

import json
import random
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from halfbeat.lab.training.examples import Draw, Example, Span
from halfbeat.lab.training.public.reading import (
    Labelled,
    RowSampler,
    choice,
    example,
    places,
    read_json,
    read_lines,
    read_table,
    wordings,
)
from halfbeat.lab.training.public.toolbox import LabelledCall, Toolbox, arguments, slot_of, stems, words
from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.skeleton.tools import Tool

MOST_CHARACTERS = 900
SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z])|(?<=[.?!][\"'])\s+(?=[A-Z])")
SEQUENCE_WORD = re.compile(r"^(First|Then|Next|Finally|Lastly|Additionally|Also|After that|Afterwards?),? ")
SAMPLES = re.compile(r"\s*\((?:e\.g\.|such as),? ([^()]*)\)")
# Lists of formats or of kinds of value, and lists whose values hold commas of their own.
NO_SAMPLES = re.compile(
    r"\d,|yyyy|hh:|latitude|\b(city|country|region|address|name|coordinates)\b", re.IGNORECASE
)
TOOLRL_TOOL = re.compile(r"^\d+\. Name: (.*)\nDescription: (.*)\nParameters: (\{.*\})$", re.MULTILINE)
GENERAL_PLUGIN = re.compile(r"search engine|internet|\bweb|google|\burl|plugin", re.IGNORECASE)


def argument_pool(calls: Sequence[LabelledCall]) -> Draw:
    examples = (arguments(call) for call in calls if len(call.request) <= MOST_CHARACTERS)
    return RowSampler([found for found in examples if found], lambda found, _: found)


def seal_tools(folder: Path) -> dict[str, Draw]:
    tools, fields = {}, {}
    for row in read_lines(folder / "tool.jsonl"):
        schema = {"properties": row["parameters"], "required": row["required"]}
        tools[row["api_name"]] = Tool(row["api_name"], row["api_description"].rstrip(".") + ".", schema)
        fields[row["api_name"]] = row["field"].partition("/")[0]
    whole, single = [], []
    for row in read_lines(folder / "dev.jsonl"):
        calls = [
            LabelledCall(row["query"], tools[call["api"]], call["parameters"]) for call in row["calling"]
        ]
        if len(calls) == 1:
            single += calls
        elif len({call.tool.name for call in calls}) == len(calls):
            whole += calls
            single += by_sentence(calls)
    return {
        "seal_tool": RowSampler(single, Toolbox(tools.values(), fields)),
        "seal_arguments": argument_pool(single + whole),
        "seal_composed": RowSampler(list(tools.values()), composed),
    }


def by_sentence(calls: Sequence[LabelledCall]) -> list[LabelledCall]:
    """The sentences of a request for several calls that each ask for just one of them."""

    def asks(sentence: str, call: LabelledCall) -> bool:
        subject = stems(call.tool.name)
        return 2 * len(subject & stems(sentence)) > len(subject)

    def values(sentence: str, call: LabelledCall) -> list[bool]:
        return [bool(places(sentence, str(value))) for value in call.arguments.values()]

    found = []
    for sentence in SENTENCE_END.split(calls[0].request):
        touched = [call for call in calls if asks(sentence, call) or any(values(sentence, call))]
        if len(touched) == 1 and asks(sentence, touched[0]) and all(values(sentence, touched[0])):
            request = SEQUENCE_WORD.sub("", sentence)
            found.append(replace(touched[0], request=request[0].upper() + request[1:]))
    return found


def made_up(slot: Slot, samples: Sequence[str], rng: random.Random) -> str | None:
    if slot.kind is Kind.INTEGER:
        return str(rng.randint(1990, 2030) if "year" in words(slot.name) else rng.randint(1, 120))
    if slot.kind is Kind.NUMBER:
        return f"{rng.uniform(0.1, rng.choice([1, 30, 900])):.{rng.randint(1, 2)}f}"
    if slot.kind is Kind.TEXT and words(slot.name)[-1:] == ["id"]:
        return rng.choice(["", "A", "ZX-", "k", "TR"]) + str(rng.randint(100, 99999))
    return rng.choice(samples) if samples and slot.kind is Kind.TEXT else None


def composed(tool: Tool, rng: random.Random) -> Example | None:
    """A request put together from a tool's description and the sample values that its parameters list."""
    phrases = wordings()["requests"]
    source = rng.choice(phrases["openings"]).format(tool.description[0].lower() + tool.description[1:-1])
    parameters = list(tool.parameters["properties"].items())
    rng.shuffle(parameters)
    labelled: list[Labelled] = []
    for name, schema in parameters:
        if not (slot := slot_of(name, schema)) or slot.kind is Kind.BOOLEAN:
            continue
        listed = SAMPLES.search(slot.description)
        samples = [part.strip(" '\"") for part in listed[1].split(", ")] if listed else []
        samples = [text for text in dict.fromkeys(samples) if re.match(r"(?!etc|or |and )\w", text)]
        if listed and NO_SAMPLES.search(listed[1]):
            samples = []
        if any(places(tool.description, text) for text in samples):
            continue
        if rng.random() < 0.8:  # Or else a value could be found just by matching the samples.
            slot = replace(slot, description=SAMPLES.sub("", slot.description))
        text = made_up(slot, samples, rng)
        if text is None or rng.random() < 0.2:
            if text is not None or rng.random() < 0.5:
                labelled.append((slot, None))
            continue
        stated = any(value is not None for _, value in labelled)
        forms = phrases["later"] if stated else phrases["first"] + phrases["bare"] * (text in samples)
        head, tail = rng.choice(forms).replace("{name}", " ".join(words(name))).split("{value}")
        span = Span(len(source + head), len(source + head + text))
        source += head + text + tail
        as_choice = text in samples and len(samples) > 1 and rng.random() < 0.15
        labelled.append((choice(name, samples, slot.description), text) if as_choice else (slot, span))
    if all(value is None for _, value in labelled):
        return None
    return example(source[0].upper() + source[1:] + ".", labelled, tool.instructions)


def glaive(folder: Path) -> dict[str, Draw]:
    calls = []
    for row in read_json(folder / "glaive_toolcall_en_demo.json"):
        tools = {tool["name"]: Tool(**tool) for tool in json.loads(row["tools"])}
        turns: list[dict[str, str]] = []
        for turn in row["conversations"]:
            if turn["from"] == "function_call":
                made = json.loads(turn["value"])
                calls.append(LabelledCall(transcript(turns), tools[made["name"]], made["arguments"]))
                break
            turns.append(turn)
    return {
        "glaive_tool": RowSampler(calls, Toolbox(call.tool for call in calls)),
        "glaive_arguments": argument_pool(calls),
    }


def transcript(turns: Sequence[dict[str, str]]) -> str:
    if len(turns) == 1:
        return turns[0]["value"]
    return "\n".join(
        f"{'User' if turn['from'] == 'human' else 'Assistant'}: {turn['value']}" for turn in turns
    )


def toolrl(folder: Path) -> dict[str, Draw]:
    calls, single = [], []
    for row in read_json(folder / "rlla_sft.json"):
        tools = {
            name: Tool(name, description, {"properties": json.loads(parameters)})
            for name, description, parameters in TOOLRL_TOOL.findall(row["instruction"])
        }
        if not any(stems(tool.name) & stems(tool.description) for tool in tools.values()):
            continue  # The set's masked rows have random letters for names.
        requests = re.findall(r"<user> (.*?) </user>", row["input"], re.DOTALL)
        made: list[dict[str, Any]] = [
            json.loads(line) for line in re.findall(r'^\{"name".*', row["output"], re.MULTILINE)
        ]
        names = [call["name"] for call in made]
        if len(requests) != 1 or "<obs>" in row["input"] or "Role definition" in requests[0]:
            continue
        unfit = [tool for name, tool in tools.items() if name not in names]
        found = [
            LabelledCall(requests[0], tools[c["name"]], c["parameters"], unfit)
            for c in made
            if c["name"] in tools
        ]
        calls += [call for call in found if names.count(call.tool.name) == 1]
        single += found[:1] if len(set(names)) == 1 else []
    toolbox = Toolbox(tool for call in single for tool in (call.tool, *call.unfit))
    return {"toolrl_tool": RowSampler(single, toolbox), "toolrl_arguments": argument_pool(calls)}


def metatool(folder: Path) -> dict[str, Draw]:
    # A plugin that searches or reads the whole web fits nearly any request.
    described = read_json(folder / "plugin_des.json").items()
    tools = {name: Tool(name, text) for name, text in described if not GENERAL_PLUGIN.search(text)}
    rows = read_table(folder / "all_clean_data.csv")
    calls = [LabelledCall(row["Query"].strip(), tools[row["Tool"]]) for row in rows if row["Tool"] in tools]
    # With few words in common, a request often leans on features that the short description leaves out.
    plain = [call for call in calls if len(stems(call.request) & stems(call.tool.instructions)) > 1]
    return {"metatool_tool": RowSampler(plain, Toolbox(tools.values()))}
