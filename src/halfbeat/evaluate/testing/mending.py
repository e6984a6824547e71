"""Turns what the operator mends, and a call that went well, into tests."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from halfbeat.agent.agent import Agent
from halfbeat.answers.mended_file import MendedAnswer
from halfbeat.errors import CallLogError, InputError
from halfbeat.evaluate.testing.cases import DECLINED, MOST_TURNS, DeclaredTool, ScriptedCall
from halfbeat.evaluate.testing.checks import TurnOutcome, problems
from halfbeat.evaluate.testing.conversation_file import save_conversation
from halfbeat.evaluate.testing.question_file import read_question_tests, save_question_tests
from halfbeat.runtime.scheduler import Job, Priority
from halfbeat.tools.functions import call_function

log = logging.getLogger(__name__)
MOST_CHECKED = 200  # Of the tests, the newest. `halfbeat test` checks them all.


@dataclass(frozen=True)
class MendResult:
    answer: MendedAnswer
    conflicts: list[tuple[str, str]]  # The questions and answers of the tests that it takes over and fails.
    problem: str = ""  # Why it has no test.


def mend(agent: Agent, new: MendedAnswer, replacing: str = "") -> MendResult:
    saved = agent.mended.save(new, replacing)
    agent.mended_matcher.prepare()
    if agent.call_log:
        try:
            agent.call_log.mended(saved.questions)
        except CallLogError as error:
            log.warning("A mended question is still listed as unanswered. %s", error)
    if not (tests := agent.settings.mending.tests):
        return MendResult(saved, [])
    try:
        save_question_tests(tests, saved.questions, saved.answer)
        return MendResult(saved, list(_conflicts(agent, saved, tests)))
    except InputError as error:
        return MendResult(saved, [], f"The answer is in use, but the tests have a fault. {error}")


def save_call(agent: Agent, call_id: str, name: str = "") -> ScriptedCall | None:
    """None if there is no such call."""
    if not (file := agent.settings.mending.conversations):
        raise InputError("There is no file to save a call in. Set mending.conversations.")
    if not (call := agent.call_log and agent.call_log.call(call_id)):
        return None
    if not (turns := _turns(call["data"])):
        raise InputError("The caller said nothing in that call, so there is nothing to test.")
    if len(turns) > MOST_TURNS:
        raise InputError(f"That call has {len(turns)} turns, and a test may have {MOST_TURNS}.")
    is_phone = call["transport"] in ("sip", "twilio")
    fields = {"name": name, "at": call["started_at"], "widget": call["transport"] == "widget", "turns": turns}
    # `halfbeat test` has the settings' tools, but not the program's.
    fields["tools"] = [
        {name: getattr(tool, name) for name in DeclaredTool.model_fields}
        for tool in agent.tools
        if getattr(tool.function, "func", None) is call_function
    ]
    test = ScriptedCall.model_validate(fields | {"phone": call["caller"] if is_phone else None})
    save_conversation(file, test)
    return test


def _conflicts(agent: Agent, saved: MendedAnswer, tests: Path) -> Iterator[tuple[str, str]]:
    job, outcome = Job(Priority.BACKGROUND), TurnOutcome(reply=saved.answer)
    for turn in (test.turns[0] for test in read_question_tests(tests)[-MOST_CHECKED:]):
        if any(problems(turn, outcome)) and agent.mended_matcher.takes(saved, turn.caller, job):
            yield turn.caller, turn.any_of[0]


def _turns(logged: list[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A reply that nobody prompted, such as a late result, belongs to the turn before it."""
    turns: list[dict[str, Any]] = []
    is_open = False
    for each in logged:
        heard = each["heard"].strip()
        if heard and is_open:  # The caller went on before they heard anything.
            turns[-1]["caller"] += f" {heard}"
        elif heard:
            is_keyed = each["input"] == "keypad" and heard.isdigit()
            turns.append({"keys": f"{heard}#"} if is_keyed else {"caller": heard})
        if not turns:
            continue
        calls = (
            {"tool": call["name"], "arguments": call["arguments"], "result": _parsed(call["result"])}
            for call in each["tools"]
        )
        turns[-1]["calls"] = [*turns[-1].get("calls", ()), *calls]
        if heard:
            is_open = "caller" in turns[-1] and not (each["said"] or each["tools"])
            if each["outcome"] == "declined":
                turns[-1]["agent"] = DECLINED
            elif each["outcome"] == "rejected":
                turns[-1]["not"] = each["said"] or []
            elif each["said"].strip():
                turns[-1]["agent"] = each["said"]
    return turns


def _parsed(result: str | None) -> Any:
    with suppress(ValueError, RecursionError):
        if result and result.lstrip().startswith(("{", "[")):
            return json.loads(result)
    return result
