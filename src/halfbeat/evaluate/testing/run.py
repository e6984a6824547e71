"""Runs files of tests, and says what has changed since their last run."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from halfbeat.agent.agent import Agent
from halfbeat.errors import HalfbeatError
from halfbeat.evaluate.testing import conversation_file
from halfbeat.evaluate.testing.cases import ScriptedCall, ScriptedTurn
from halfbeat.evaluate.testing.checks import TurnOutcome, problems
from halfbeat.evaluate.testing.question_file import read_question_tests
from halfbeat.evaluate.testing.scripted_line import ScriptedLine
from halfbeat.runtime import hub
from halfbeat.runtime.cache import cache_folder, writing
from halfbeat.settings import Generation
from halfbeat.speech.audio import Audio
from halfbeat.speech.synthesis.stream import Speech

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
CALLER_VOICE = "john"
Change = Literal["new", "broke", "fixed", "reworded"]


@dataclass(frozen=True)
class TurnResult:
    question: str
    heard: str | None
    expected: list[str]
    reply: str
    declined: bool
    sources: list[dict[str, Any]]
    calls: list[dict[str, Any]]
    problems: list[str]
    previous_reply: str | None = None  # Only if it was another.


@dataclass(frozen=True)
class CallResult:
    file: str
    name: str
    turns: list[TurnResult]
    change: Change | None = None  # None too on a file's first run.

    @property
    def passed(self) -> bool:
        return not any(turn.problems for turn in self.turns)

    def as_json(self) -> dict[str, Any]:
        """With the fields of the first turn that failed, or else of the last."""
        telling = next((turn for turn in self.turns if turn.problems), self.turns[-1])
        return {"passed": self.passed, **asdict(telling), **asdict(self)}


def read_tests(path: Path) -> list[ScriptedCall]:
    is_yaml = path.suffix.lower() in conversation_file.SUFFIXES
    return conversation_file.read_conversations(path) if is_yaml else read_question_tests(path)


def run_tests(
    agent: Agent, path: str | Path, spoken: bool = False, tests: Sequence[ScriptedCall] | None = None
) -> Iterator[CallResult]:
    """A result for each test in the file, each from a call of its own. `tests` is the file, if it is read."""
    path = Path(path)
    tests = read_tests(path) if tests is None else tests
    _warn_if_it_is_a_document(agent, path)
    record = cache_folder("tests") / f"{hub.fingerprint(str(path.resolve()), spoken)}.json"
    before, now, seen = _last_run(record), {}, Counter[str]()
    speak = _caller(agent) if spoken else None
    for test in tests:
        outcomes = list(ScriptedLine(agent, test, speak).outcomes())
        result = CallResult(str(path), test.title, [*map(_turn_result, test.turns, outcomes)])
        said = "\n".join(turn.caller or turn.keys for turn in test.turns)
        seen[said] += 1
        key = f"{seen[said]} {said}"
        now[key] = {"passed": result.passed, "replies": [turn.reply for turn in result.turns]}
        yield _compared(result, before.get(key)) if before else result
    try:
        with writing(record) as scratch:
            scratch.write_text(json.dumps({"version": FORMAT_VERSION, "tests": now}), encoding="utf-8")
    except HalfbeatError as error:
        log.warning("The next run cannot be compared with this one. %s", error)


def summary(results: Sequence[CallResult]) -> dict[str, Any]:
    passed, changes = sum(each.passed for each in results), Counter(each.change for each in results)
    return {
        "passed": passed,
        "failed": len(results) - passed,
        "changes": {kind: changes[kind] for kind in ("broke", "fixed", "reworded", "new")},
        "tests": [each.as_json() for each in results],
    }


def _warn_if_it_is_a_document(agent: Agent, path: Path) -> None:
    docs = agent.live_index and agent.live_index.path
    is_readable = path.suffix.lower() not in conversation_file.SUFFIXES
    if docs and is_readable and path.resolve().is_relative_to(docs.resolve()):
        log.warning("%s is among the documents, so it can answer its own questions. Move it out.", path)


def _caller(agent: Agent) -> Callable[[str], Audio]:
    voice = agent.voice_named(CALLER_VOICE)
    return lambda text: Speech.of(voice, text, Generation(seed=0)).audio()


def _turn_result(turn: ScriptedTurn, outcome: TurnOutcome) -> TurnResult:
    return TurnResult(
        turn.caller or turn.keys,
        outcome.heard or None,
        [*turn.agent, *turn.any_of],
        outcome.reply,
        outcome.declined,
        outcome.answer.as_json()["sources"] if outcome.answer else [],
        [{"tool": each.name, "arguments": dict(each.arguments)} for each in outcome.calls],
        list(problems(turn, outcome)),
    )


def _last_run(record: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if (kept := json.loads(record.read_bytes()))["version"] == FORMAT_VERSION:
            return dict(kept["tests"])
    return {}


def _compared(result: CallResult, before: dict[str, Any] | None) -> CallResult:
    if not before:
        return replace(result, change="new")
    turns = [
        replace(turn, previous_reply=None if turn.reply == reply else reply)
        for turn, reply in zip(result.turns, before["replies"], strict=True)
    ]
    if result.passed != before["passed"]:
        return replace(result, turns=turns, change="fixed" if result.passed else "broke")
    return replace(result, turns=turns, change=None if turns == result.turns else "reworded")
