"""A tool's arguments and results, put into words. No model writes them, so none can change a value."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from halfbeat.models.worker.canvas import in_words
from halfbeat.skeleton.slots import Kind, Slot, words_of
from halfbeat.tools.tool import AgentTool
from halfbeat.values.text import split_sentences

GO_AHEAD = "Shall I go ahead?"
WHAT_TO_CHANGE = "What should I change?"
CALLED_OFF = "Okay, I won't."
DONE_BEFORE = "I have already done that once."
STILL_WORKING = "I'm still working on that."
DONE, FAILED, NOTHING = "That's done.", "Sorry, that didn't work.", "I found nothing."
MOST_FACTS, MOST_LISTED, MOST_WORDS, MOST_TITLE_WORDS = 6, 5, 60, 8
_STATES = {"status", "success", "ok", "result"}
_SENTENCES = {"message", "summary", "text", "reply", "answer", "result"}
_FINE = {"success", "successful", "ok", "done", "true", "none", "null", ""}
_NOT_FINE = {"error", "failed", "failure", "false"}


def question_for(path: str, slots: Sequence[Slot]) -> str:
    name, slot = _name(path), next((slot for slot in slots if slot.name == path), None)
    if slot and 1 < len(slot.options) <= MOST_LISTED:
        *others, last = (in_words(str(option.value)) for option in slot.options)
        return f"Which {name}: {', '.join(others)} or {last}?"
    if slot and slot.kind is Kind.INTEGER and (counted := _counted(name)):
        return f"How many {counted}?"
    return f"What {_is(name)} the {name}?"


def read_back(tool: AgentTool, arguments: Mapping[str, Any]) -> list[str]:
    """Every argument, however many, since the caller agrees to them all."""
    title = (split_sentences(tool.description) or [""])[0]
    if not 0 < len(title.split()) <= MOST_TITLE_WORDS:
        title = _name(tool.name).capitalize()
    return [_sentence(title), *_facts(arguments, None), GO_AHEAD]


def told(result: str) -> list[str]:
    """The sentences that tell a result. A long one is cut to its first facts."""
    try:
        value = json.loads(result)
    except (ValueError, RecursionError):
        value = result
    if isinstance(value, dict):
        return _record(value)
    if isinstance(value, list):
        if value and isinstance(value[0], dict):
            count = [f"I found {len(value)}. Here is the first."] if len(value) > 1 else []
            return [*count, *_record(value[0])]
        return [_sentence(f"I found {_listed(value, MOST_LISTED)}")] if value else [NOTHING]
    if isinstance(value, bool):
        return ["Yes." if value else "No."]
    return [DONE] if str(value).strip().lower() in _FINE else _prose(str(value))


def _record(record: dict[str, Any]) -> list[str]:
    states = {key: str(value).lower() for key, value in record.items() if key in _STATES}
    error = record.get("error")
    if error or _NOT_FINE & set(states.values()):
        reason = error.get("message") if isinstance(error, dict) else error
        reason = reason if isinstance(reason, str) else record.get("message")
        return [FAILED, *(_prose(reason) if isinstance(reason, str) else [])]
    rest = {key: value for key, value in record.items() if key != "error" and states.get(key) not in _FINE}
    for key, value in rest.items():
        if key in _SENTENCES and isinstance(value, str) and " " in value:
            return _prose(value)
    facts = [fact for fact, _ in zip(_facts(rest, MOST_LISTED), range(MOST_FACTS), strict=False)]
    return [*([DONE] if len(rest) < len(record) or not facts else []), *facts]


def _facts(values: Mapping[str, Any], most_listed: int | None) -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _facts(value, most_listed)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield f"{_name(key).capitalize()}: {len(value)}."
            for part in value[:most_listed]:
                yield from _facts(part if isinstance(part, dict) else {key: part}, most_listed)
        elif isinstance(value, list):
            yield _sentence(f"{_name(key).capitalize()}: {_listed(value, most_listed) or 'none'}")
        elif isinstance(value, bool):
            yield f"{_name(key).capitalize()}: {'yes' if value else 'no'}."
        elif isinstance(value, int) and (counted := _counted(_name(key))):
            yield f"{counted.capitalize()}: {value}."
        elif value is not None and str(value).strip():
            said = _clipped(str(value)) if most_listed else value
            yield _sentence(f"The {_name(key)} {_is(_name(key))} {said}")


def _listed(values: Sequence[Any], most: int | None) -> str:
    words = [_clipped(str(value)) for value in values[:most]]
    words += [f"{len(values) - len(words)} more"] if len(values) > len(words) else []
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _prose(text: str) -> list[str]:
    return [_sentence(sentence) for sentence in split_sentences(_clipped(text))]


def _clipped(text: str) -> str:
    return " ".join(text.split()[:MOST_WORDS])[: MOST_WORDS * 12]


def _name(key: str) -> str:
    return " ".join("ID" if word == "id" else word for word in words_of(key) if not word.isdecimal())[:80]


def _is(name: str) -> str:
    head = name.partition(" of ")[0]
    return "are" if re.search(r"(?:[^sui]s|people|children)$", head) else "is"


def _counted(name: str) -> str:
    """What a whole number of that name counts, if the name shows it."""
    name = re.sub(r"^(?:number of|num|n) ", "", name)
    return name if _is(name) == "are" else ""


def _sentence(text: str) -> str:
    return text if re.search(r"[.!?]$", text) else f"{text}."
