"""A tool's arguments and results, put into words. No model writes them, so none can change a value."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import Any

from halfbeat.settings.tools import FIELD
from halfbeat.skeleton.slots import words_of
from halfbeat.tools.tool import UNKNOWN
from halfbeat.values.days import moment_in_words
from halfbeat.values.text import split_sentences

GO_AHEAD = "Shall I go ahead?"
OWN_NUMBER = "Shall I use the number you're calling from?"
WHAT_TO_CHANGE = "What should I change?"
CALLED_OFF = "Okay, I won't."
NOT_DONE = "I haven't gone ahead with your request."
LEFT = "I'll leave your earlier request for now."
GIVEN_UP = "Sorry, I couldn't get that, so I haven't gone ahead."
DONE_BEFORE = "I have already done that once."
STILL_WORKING = "I'm still working on that."
DONE, FAILED, NOTHING = "That's done.", "Sorry, that didn't work.", "I found nothing."
MOST_FACTS, MOST_LISTED, MOST_LABELS, MOST_WORDS = 6, 5, 3, 60
STATES = {"status", "success", "ok", "result"}
SENTENCES = {"message", "summary", "text", "reply", "answer", "result"}
_FINE = {"success", "successful", "ok", "done", "true", "none", "null", ""}
_NOT_FINE = {"error", "failed", "failure", "false"}


def told(result: str, today: date | None = None) -> list[str]:
    """The sentences that tell a result. A long one is cut to its first facts."""
    if isinstance(value := parsed(result), dict):
        return _record(value, today)
    if isinstance(value, list):
        if len(value) == 1 and isinstance(value[0], dict):
            return _record(value[0], today)
        return [_sentence(f"I found {_listed(value, MOST_LISTED, today)}")] if value else [NOTHING]
    if isinstance(value, bool):
        return ["Yes." if value else "No."]
    return [DONE] if str(value).strip().lower() in _FINE else _prose(str(value))


def told_as(template: str | None, arguments: Mapping[str, Any], result: str, today: date) -> list[str]:
    """In the operator's words, which are for a success that has every value that they name."""
    value, plainly = parsed(result), told(result, today)
    if not template or plainly[:1] in ([FAILED], [NOTHING], ["No."]) or " ".join(plainly) == UNKNOWN:
        return plainly
    text = filled_in(
        template, {**arguments, **(value if isinstance(value, dict) else {"result": value})}, today
    )
    return split_sentences(text) if text else plainly


def filled_in(template: str, values: Mapping[str, Any], today: date) -> str | None:
    """None if it names a value that there is not."""
    if any(values.get(name) is None or isinstance(values[name], dict) for name in FIELD.findall(template)):
        return None
    return FIELD.sub(lambda field: value_in_words(values[field[1]], today), template)


def value_in_words(value: Any, today: date | None) -> str:
    if isinstance(value, list):
        return _listed(value, None, today) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return (today and moment_in_words(str(value), today)) or str(value)


def parsed(result: str) -> Any:
    try:
        return json.loads(result)
    except (ValueError, RecursionError):
        return result


def _record(record: dict[str, Any], today: date | None) -> list[str]:
    states = {key: str(value).lower() for key, value in record.items() if key in STATES}
    error = record.get("error")
    if error or _NOT_FINE & set(states.values()):
        reason = error.get("message") if isinstance(error, dict) else error
        reason = reason if isinstance(reason, str) else record.get("message")
        return [FAILED, *(_prose(reason) if isinstance(reason, str) else [])]
    rest = {key: value for key, value in record.items() if key != "error" and states.get(key) not in _FINE}
    for key, value in rest.items():
        if key in SENTENCES and isinstance(value, str) and " " in value:
            return _prose(value)
    first = list(islice(facts(rest, MOST_LISTED, today), MOST_FACTS))
    return [*([DONE] if len(rest) < len(record) or not first else []), *first]


def facts(values: Mapping[str, Any], most_listed: int | None, today: date | None) -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from facts(value, most_listed, today)
        elif (
            isinstance(value, list)
            and value
            and isinstance(value[0], dict)
            and not (most_listed and value[1:])
        ):
            yield f"{name_of(key).capitalize()}: {len(value)}."
            for part in value[:most_listed]:
                yield from facts(part if isinstance(part, dict) else {key: part}, most_listed, today)
        elif isinstance(value, list):
            yield _sentence(f"{name_of(key).capitalize()}: {_listed(value, most_listed, today) or 'none'}")
        elif isinstance(value, bool):
            yield f"{name_of(key).capitalize()}: {'yes' if value else 'no'}."
        elif isinstance(value, int) and (things := counted(name_of(key))):
            yield f"{things.capitalize()}: {value}."
        elif value is not None and str(value).strip():
            words = value_in_words(value, today)
            said = _clipped(words) if most_listed else words
            yield _sentence(f"The {name_of(key)} {is_or_are(name_of(key))} {said}")


def labels_of(item: Any, today: date | None) -> list[str]:
    """What tells an item of a list from the others. An id is for the next tool, unless there is no more."""
    if not isinstance(item, dict):
        return [value_in_words(item, today)]
    simple = {
        key: value for key, value in item.items() if isinstance(value, str | int | float) and value != ""
    }
    told = {key: value for key, value in simple.items() if words_of(key)[-1:] != ["id"]} or simple
    return [
        f"{name_of(key)} " * (not isinstance(value, str)) + value_in_words(value, today)
        for key, value in islice(told.items(), MOST_LABELS)
    ]


def _listed(values: Sequence[Any], most: int | None, today: date | None) -> str:
    words = [_clipped(", ".join(labels_of(value, today))) for value in values[:most]]
    words += [f"{len(values) - len(words)} more"] if len(values) > len(words) else []
    comma, last = ("; ", "; and ") if any(", " in each for each in words) else (", ", " and ")
    return last.join(filter(None, [comma.join(words[:-1]), *words[-1:]]))


def _prose(text: str) -> list[str]:
    return [_sentence(sentence) for sentence in split_sentences(_clipped(text))]


def _clipped(text: str) -> str:
    return " ".join(text.split()[:MOST_WORDS])[: MOST_WORDS * 12]


def name_of(key: str) -> str:
    return " ".join("ID" if word == "id" else word for word in words_of(key) if not word.isdecimal())[:80]


def is_or_are(name: str) -> str:
    head = name.partition(" of ")[0]
    return "are" if re.search(r"(?:[^sui]s|people|children)$", head) else "is"


def counted(name: str) -> str:
    """What a whole number of that name counts, if the name shows it."""
    name = re.sub(r"^(?:number of|num|n) ", "", name)
    return name if is_or_are(name) == "are" else ""


def _sentence(text: str) -> str:
    return text if re.search(r"[.!?]$", text) else f"{text}."
