"""What the agent asks before a tool runs: a missing argument, and a yes to all of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from halfbeat.models.worker.canvas import in_words
from halfbeat.settings.tools import ToolWording
from halfbeat.skeleton.slots import Kind, Slot, words_of
from halfbeat.tools import wording
from halfbeat.tools.spoken_values import detail_of, form_of
from halfbeat.tools.tool import AgentTool
from halfbeat.tools.wording import (
    GO_AHEAD,
    MOST_LISTED,
    counted,
    filled_in,
    is_or_are,
    name_of,
    value_in_words,
)
from halfbeat.values.text import split_sentences, with_full_stop

MOST_TITLE_WORDS = 8
_QUESTIONS = {
    "name": "What name shall I put that under?",
    "phone": "What's your phone number?",
    "email": "What's your email address?",
    "birth": "What's the date of birth?",
    "day": "For which day?",
    "date": "For which day?",
    "time": "For what time?",
}
_EXAMPLES = {"name": "It's spelled A-B-C.", "code": "It's A 0 1 2.", "phone": "It's 0 1 2."}


def question_for(path: str, tool: AgentTool, own: ToolWording) -> str:
    if path in own.questions:
        return own.questions[path]
    name, slot = name_of(path), next((slot for slot in tool.skeleton.slots if slot.name == path), None)
    if slot and 1 < len(slot.options) <= MOST_LISTED:
        *others, last = (in_words(str(option.value)) for option in slot.options)
        return f"Which {name}: {', '.join(others)} or {last}?"
    if slot and slot.kind is Kind.INTEGER and counted(name):
        return f"How many {counted(name)}?"
    # A tool that only looks something up may want anybody's name or number.
    usual = (tool.confirm or not detail_of(name)) and _QUESTIONS.get(detail_of(name) or name)
    return usual or f"What {is_or_are(name)} the {name}?"


def lead_in(argument: str, tool: AgentTool, own: ToolWording) -> str:
    """For recognition. An example shows the form, and is nothing that could pass for a caller's value."""
    forms = [form_of(slot) for slot in tool.skeleton.slots if slot.name == argument]
    return " ".join(
        [*(_EXAMPLES[form] for form in forms if form in _EXAMPLES), question_for(argument, tool, own)]
    )


def spelling(words: str) -> str:
    """A name that the caller spelled may sound right and still be written wrongly."""
    letters = (", ".join(filter(str.isalpha, word.upper())) for word in words.split())
    return f"I have that as {', then '.join(letters)}."


def read_back(
    tool: AgentTool, arguments: Mapping[str, Any], own: ToolWording, today: date
) -> tuple[list[str], str]:
    """The sentences with every argument, since the caller agrees to them all, and a question with none."""
    given = {name: value for name, value in arguments.items() if value is not None and str(value).strip()}
    if own.read_back and (text := filled_in(own.read_back, given, today)):
        *said, last = split_sentences(text)
        left_out = {name: value for name, value in given.items() if f"{{{name}}}" not in own.read_back}
        said += wording.facts(left_out, None, today)
        if not last.endswith("?"):
            return [*said, last], GO_AHEAD
        return (said, last) if last in own.read_back else ([*said, last], "")
    title = (split_sentences(tool.description) or [""])[0]
    # The name's first word is a verb if the description opens with it, as in "Books a room".
    verb = (words_of(tool.name) or [""])[0]
    has_verb = given and re.match(rf"(?i){re.escape(verb)}s? (?:an?|the|your|one) ", title)
    if not 0 < len(title.split()) <= MOST_TITLE_WORDS:
        title = name_of(tool.name).capitalize()
    simple = {name: value for name, value in given.items() if not isinstance(value, dict | list | bool)}
    listed = ", ".join(_phrases(simple, tool.skeleton.slots if tool.fillable else (), today))
    said = [with_full_stop(f"That's {listed}")] if simple else []
    said += wording.facts({name: value for name, value in given.items() if name not in simple}, None, today)
    return (said, f"Shall I {verb} it?") if has_verb else ([with_full_stop(title), *said], GO_AHEAD)


def _phrases(values: Mapping[str, Any], slots: Sequence[Slot], today: date) -> Iterable[str]:
    """A value stands alone only where it could be no other argument's."""
    named = {slot.name: slot for slot in slots}
    for key, value in values.items():
        name, words, slot = name_of(key), value_in_words(value, today), named.get(key)
        if slot and _says_what_it_is(slot, value, [each for each in slots if each is not slot]):
            yield in_words(words) if slot.options else f"{'at ' * (slot.format == 'time')}{words}"
        elif detail_of(name) == "name":
            yield f"under the name {words}"
        elif isinstance(value, int | float) and counted(name) and value != 1:
            yield f"{words} {counted(name)}"
        else:
            yield f"{name} {words}"


def _says_what_it_is(slot: Slot, value: Any, others: Sequence[Slot]) -> bool:
    if slot.options:
        is_shared = any(option.value == value for each in others for option in each.options)
        return isinstance(value, str) and len(value) > 3 and not value.isdecimal() and not is_shared
    is_alone = all((each.kind, each.format) != (slot.kind, slot.format) for each in others)
    return is_alone and (slot.kind is Kind.DATE or slot.format in ("time", "date-time", "email"))
