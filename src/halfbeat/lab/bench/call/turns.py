"""How people's turns are understood, on public sets of text: yes and no, dictated values, and state."""

import csv
import random
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from halfbeat.dialogue.agenda import Agenda, Task
from halfbeat.dialogue.meaning import Understanding
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.policy import Policy
from halfbeat.dialogue.state import DialogueState, HistoryItem, ReplyContext, ReplyNotes
from halfbeat.lab.bench.fill.cases import public_data
from halfbeat.lab.bench.fill.dialogues import read_dialogues, service_schema
from halfbeat.lab.bench.fill.tally import tally
from halfbeat.lab.bench.measures import Report, progress
from halfbeat.lab.questions.circa import indirect_answers
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Message
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Settings
from halfbeat.skeleton.skeleton import Values
from halfbeat.tools.tool import AgentTool

_EVI_ARGUMENTS = {"postcode": "postcode", "dob": "date_of_birth"}
_EVI_SCHEMA = {"postcode": {"type": "string"}, "date_of_birth": {"type": "string", "format": "date"}}


class TurnListener:
    """The understanding that a call uses, for one turn after one line of the agent's."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._policy = settings, Policy(None, Catalog(settings), [])

    def understand(
        self, agent: str, said: str, tool: AgentTool | None = None, asked: str = ""
    ) -> Understanding:
        task = tool and Task(tool.name, awaits="argument" if asked else "nothing", asked=asked)
        notes = ReplyNotes(in_full=agent, agenda=Agenda((task,) if task else ()), dropped=True)
        past = DialogueState((HistoryItem("", Message("assistant", agent), notes),), said)
        options = SessionOptions(self._settings, tools=(tool,) if tool else ())
        return self._policy.understand(ReplyContext(past, options), Job())

    def values(self, agent: str, said: str, tool: AgentTool, asked: str = "") -> Values:
        mention = self.understand(agent, said, tool, asked).about_task
        return mention.said if mention else {}


def bench_circa(data: Path, count: int, settings: Settings, tune: bool) -> Report:
    answers = [
        each for each in indirect_answers(data, "tune" if tune else "test") if each.meaning != "neither"
    ]
    listener, details = TurnListener(settings), []
    for each in progress(random.Random(0).sample(answers, min(count, len(answers))), "Reading"):
        kinds = listener.understand(each.question, each.answer).kinds
        taken = "no" if "refuses" in kinds else "yes" if "agrees" in kinds else "neither"
        details.append({**each._asdict(), "taken_for": taken})
    summary = {
        "n": len(details),
        "right": _share([each["taken_for"] == each["meaning"] for each in details]),
        "neither": _share([each["taken_for"] == "neither" for each in details]),
        "no_taken_for_yes": _share(
            [each["taken_for"] == "yes" for each in details if each["meaning"] == "no"]
        ),
    }
    return {"circa": [summary], "details": details}


def bench_evi(data: Path, count: int, settings: Settings, tune: bool) -> Report:
    """Each caller's first try, as a recogniser wrote it. A fifth of the speakers are for tuning."""
    with public_data(data / "evi"):
        people = {row["scenario_id"]: row for row in _table(data / "evi" / "records.en.csv", ",")}
        rows = _table(data / "evi" / "dialogues.en.tsv", "\t")
    rows = [row for row in rows if row["scenario_id"] in people]  # A few name no record.
    rows = [row for row in rows if (zlib.crc32(row["speaker_id"].encode()) % 5 == 0) == tune]
    tool = AgentTool("verify_caller", "Verify the caller.", {"type": "object", "properties": _EVI_SCHEMA})
    listener, summary, details = TurnListener(settings.updated({"time_zone": "Europe/London"})), [], []
    for item, name in _EVI_ARGUMENTS.items():
        tries = [row for row in rows if row["item"] == item and row["attempt_num"] == "0"]
        own = []
        for row in progress(random.Random(0).sample(tries, min(count // 2, len(tries))), "Reading"):
            said, wanted = row["transcription"], people[row["scenario_id"]][item]
            question = f"What is the {name.replace('_', ' ')}?"
            got = listener.values(question, said, tool, name).get(name) if said.strip() else None
            own.append({"said": said, "wanted": wanted, "got": got, "right": _bare(got) == _bare(wanted)})
        asked_again = _share([each["got"] is None for each in own])
        right = _share([each["right"] for each in own])
        summary.append({"value": name, "n": len(own), "right": right, "asked_again": asked_again})
        details += own
    return {"evi": summary, "details": details}


def bench_sgd(data: Path, count: int, settings: Settings, tune: bool) -> Report:
    """Each turn's values are added to its service's state. Whole dialogues are read, up to `count` turns."""
    with public_data(data / "sgd"):
        services, dialogues = read_dialogues(data, "tune" if tune else "test")
    tools = {
        name: AgentTool(name, each["description"], service_schema(each, each["intents"]))
        for name, each in services.items()
    }
    listener, tallies, details = TurnListener(settings), [], list[Report]()
    for dialogue in progress(random.Random(0).sample(dialogues, len(dialogues)), "Reading"):
        if len(details) >= count:
            break
        states: dict[str, Values] = {name: {} for name in tools}
        lines = ["", *(turn["text"] for turn in dialogue["turns"])]
        for agent, turn in zip(lines, dialogue["turns"], strict=False):
            for name, state in turn.get("state", {}).items():
                states[name] = states[name] | listener.values(agent, turn["text"], tools[name])
                wanted = dict.fromkeys(tools[name].parameters["properties"])
                wanted |= {slot: tuple(spellings) for slot, spellings in state["slots"].items()}
                tallies.append(tally(wanted, states[name], {}))
                details.append(
                    {"agent": agent, "said": turn["text"], "wanted": state["slots"], "got": states[name]}
                )
    summary = {
        "n": len(tallies),
        "all_right": _share([each.wanted == each.right == each.given for each in tallies]),
        "absent_filled": round(
            sum(each.invented for each in tallies) / sum(each.absent for each in tallies), 3
        ),
    }
    return {"sgd": [summary], "details": details}


def _table(file: Path, delimiter: str) -> list[dict[str, str]]:
    return list(csv.DictReader(file.read_text(encoding="utf-8").splitlines(), delimiter=delimiter))


def _bare(value: object) -> str:
    return re.sub(r"\W", "", str(value)).upper()


def _share(outcomes: Sequence[object]) -> float:
    return round(sum(map(bool, outcomes)) / max(len(outcomes), 1), 3)
