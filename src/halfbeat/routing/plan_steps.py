"""How a model is asked for a plan, and how its reply is read however it strays from the form."""

import re
from dataclasses import dataclass
from typing import Literal

from halfbeat.models.interface import Message
from halfbeat.skeleton.slots import Kind, Option, Slot

StepKind = Literal["find", "list", "check", "choose", "write"]
MOST_STEPS = 8

_RULES = """Split the task into steps. You have not seen the text, so never answer or add facts.
Find and List copy from the text, Check asks yes or no, Choose picks an option, and Write does the rest."""
# A small model follows the examples, not the rules. Each keeps to its task's words, inventing nothing.
_EXAMPLES = {
    "Get the tenant's name and flat number, say if the leak is urgent, and draft a note for the plumber.": (
        "Reasoning: The task asks for two facts, a yes or no, and a note.\n"
        "1. Find: the tenant's name\n2. Find: the flat number\n3. Check: Is the leak urgent?\n"
        "4. Write: a note for the plumber"
    ),
    "Label the article as sport, politics or science, and list the cities it mentions.": (
        "Reasoning: The task asks for a choice and a list.\n"
        "1. Choose: the article's label (sport / politics / science)\n2. List: the cities it mentions"
    ),
    "Work out what the stay will cost.": (
        "Reasoning: The task asks for a sum, which needs two facts first.\n"
        "1. Find: the number of nights\n2. Find: the price per night\n"
        "3. Write: what the stay will cost, from #1 and #2"
    ),
    "Who sent the parcel, and when?": (
        "Reasoning: The task asks for two facts.\n"
        "1. Find: Who sent the parcel?\n2. Find: When was the parcel sent?"
    ),
    "Shorten this notice and tell me whether it gives a deadline.": (
        "Reasoning: The task asks for a shorter notice and a yes or no.\n"
        "1. Write: a shorter notice\n2. Check: Does it give a deadline?"
    ),
}

_LINE = re.compile(r"(?:[-•]\s*|(?:step\s*)?(\d{1,2})\s*[.):]\s*)(.+)", re.I)
_KINDS: dict[StepKind, str] = {
    "list": r"list|(?:find|extract|identify) (?:all|every)",
    "check": r"check|verify|(?:determine|decide|see)(?= if| whether)",
    "choose": r"choose|classify|pick|select|decide",
    "find": r"find(?: out)?|extract|identify|get|copy|locate|look up",
    "write": r"(?:write|draft|compose)(?=:)",
}
_YES_OR_NO = re.compile(r"(?:is|are|was|were|does|do|did|has|have|can|will|should|if|whether)\b", re.I)
_OPTIONS = re.compile(r"[(\[]([^()\[\]]+)[)\]]\W*$")
_ALTERNATIVES = re.compile(r"\b[\w-]+(?:, (?!or )[\w-]+)*,? or (?!not\b)[\w-]+")
_REFERENCE = re.compile(r"(?:#|\b(?:the result of )?step )(\d{1,2})\b", re.I)
_SMALL_WORDS = re.compile(r"\b(?:the|an?|is|are|was|were|does|do|did|it|this|what|which|if|whether)\b|'s\b")


@dataclass(frozen=True)
class Step:
    number: int
    kind: StepKind
    text: str
    options: tuple[str, ...] = ()
    after: tuple[int, ...] = ()  # The steps whose results it needs.

    def worded(self, results: dict[int, str]) -> str:
        """With each reference replaced by that step's result."""
        return _REFERENCE.sub(lambda found: results.get(int(found[1]), found[0]), self.text)

    def slot(self, results: dict[int, str]) -> Slot:
        text = self.worded(results)
        name = "_".join(re.findall(r"[^\W_]+", _SMALL_WORDS.sub(" ", text.lower()))[:5]) or "value"
        if self.kind == "list":
            return Slot(name, Kind.LIST, text, item=Slot(name))
        if self.kind == "choose":
            return Slot(name, Kind.CHOICE, text, options=tuple(map(Option, self.options)))
        return Slot(name, Kind.BOOLEAN if self.kind == "check" else Kind.TEXT, text)


def planning_messages(task: str) -> tuple[Message, ...]:
    """The text itself is left out: shown it, a small model answers instead of planning."""
    messages = [Message("system", _RULES)]
    for example, plan in _EXAMPLES.items():
        messages += Message("user", f"Task: {example}"), Message("assistant", plan)
    return *messages, Message("user", f"Task: {task}")


def read_plan(reply: str, task: str) -> tuple[str, list[Step]]:
    """The reasoning and the steps. A reply with no steps makes the task itself the only one."""
    reasoning, steps = [], list[Step]()
    ours: dict[int, int] = {}  # From the model's numbering, which may skip or repeat.
    for line in re.sub(r"\*\*|`", "", reply).splitlines():
        line = line.strip()
        listed = _LINE.fullmatch(line)
        if not listed and not re.match(rf"({'|'.join(_KINDS)}):", line, re.I):
            if not steps:
                reasoning.append(re.sub(r"(?i)^(reasoning|steps|plan):\s*", "", line))
            continue
        kind, text, options = _step_in(listed[2] if listed else line, task)
        theirs = int(listed[1]) if listed and listed[1] else len(steps) + 1
        needed = sorted({ours[int(number)] for number in _REFERENCE.findall(text) if int(number) in ours})
        text = _REFERENCE.sub(lambda found: f"#{ours[n]}" if (n := int(found[1])) in ours else found[0], text)
        if same := next((step for step in steps if (step.kind, step.text) == (kind, text)), None):
            ours[theirs] = same.number
        elif text and len(steps) < MOST_STEPS:
            ours[theirs] = number = len(steps) + 1
            # Writing that names no step may still build on any.
            after = needed or (range(1, number) if kind == "write" else ())
            steps.append(Step(number, kind, text, options, tuple(after)))
    # A numbered list with none of the verbs is an attempt at the answer.
    is_plan = re.search(rf"(?im)^[\W\d]*(?:step[\W\d]*)?(?:{'|'.join(_KINDS.values())}|write)\b", reply)
    return " ".join(reasoning).strip(), steps if steps and is_plan else [Step(1, "write", task)]


def _step_in(line: str, task: str) -> tuple[StepKind, str, tuple[str, ...]]:
    matches = ((kind, re.match(rf"(?:{verbs})\b:?\s*", line, re.I)) for kind, verbs in _KINDS.items())
    kind, text = next(((kind, line[verb.end() :]) for kind, verb in matches if verb), ("write", line))
    if kind == "write":
        return "write", text, ()
    listed = _OPTIONS.search(text)
    options, bare = (_options(listed[1]), text[: listed.start()].strip()) if listed else ([], text)
    # A small model leaves the options in the task, or writes one of them in place of the question.
    if kind == "choose" and len(options) < 2 and len(given := _ALTERNATIVES.findall(task)) == 1:
        options = _options(given[0])
        bare = "the option that fits the text" if bare in options else bare
    if sorted(map(str.lower, options)) == ["no", "yes"]:
        return "check", bare, ()
    if len(options) > 1 and kind in ("choose", "check"):
        return "choose", bare, tuple(options)
    if kind == "choose":  # With no options there is nothing for the worker to choose from.
        return "check" if _YES_OR_NO.match(text) else "write", text, ()
    if kind == "list":
        return "list", text, ()
    return "check" if _YES_OR_NO.match(text) else "find", text, ()


def _options(listed: str) -> list[str]:
    options = (one.strip(" .\"'") for one in re.split(r"[/|,]|\bor\b", listed))
    return list(dict.fromkeys(filter(None, options)))
