"""Getting a tool call made: asking for what it lacks, reading it back, and making it once."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from halfbeat.answers import questions
from halfbeat.answers.answerer import Answer
from halfbeat.dialogue import intents
from halfbeat.dialogue.arguments import Arguments
from halfbeat.dialogue.options import Cue, Mouth
from halfbeat.dialogue.state import Pending
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Message, Request, ToolCall
from halfbeat.runtime.ids import new_id
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.slots import Kind
from halfbeat.skeleton.values import read_value
from halfbeat.tools import wording
from halfbeat.tools.tool import AgentTool

# The worker's confidence, below which a planner decides. A remote one is far better than the local one.
UNSURE, UNSURE_BESIDE_REMOTE = 0.6, 0.9
MOST_MISHEARD_WORDS = 5  # An answer that gives nothing is asked for again, unless it is longer than this.


class Actions:
    def __init__(self, catalog: Catalog, tell: Callable[[Cue, Mouth], None]) -> None:
        """`tell` speaks the results that a cue's history ends with."""
        self._catalog, self._tell = catalog, tell
        self._arguments = Arguments(catalog)

    def begin(self, cue: Cue, tools: Sequence[AgentTool], has_remote: bool, mouth: Mouth) -> bool | None:
        """Whether the caller's words were taken as a request for a tool. None: ask the remote planner."""
        required, model = cue.brief.tool_choice == "required", "worker"
        if not (tools := [tool for tool in tools if tool.fillable]):
            return False
        if intents.agrees(cue.question) and not (required or cue.past.last.in_full.endswith("?")):
            return False  # Nothing was offered, so it asks for nothing.
        with mouth.timeline.stage("worker"):
            tool = tools[0] if required and len(tools) == 1 else None
            tool, confidence = tool or self._arguments.plainly_asked_for(cue.question, tools), 1.0
            if not tool:
                tool, confidence = self._arguments.tool_for(cue.past, tools, required, mouth.job)
        if has_remote and confidence < UNSURE_BESIDE_REMOTE:
            return None
        if confidence < UNSURE:
            request = Request(
                (Message("user", cue.question),), tools=tuple(tools), tool_required=required, job=mouth.job
            )
            with mouth.timeline.stage("planner"):
                chosen, model = self._catalog.planner.choose_tool(request), "planner"
            tool = next((each for each in tools if each is chosen), None)
        if not tool:
            return False
        with mouth.timeline.stage("arguments"):
            guess = self._arguments.of_request(tool, cue.past, mouth.job)
        if has_remote and (
            guess.confidence < UNSURE_BESIDE_REMOTE or missing(tool.skeleton.slots, guess.values)
        ):
            return None
        self._advance(tool, guess.values, cue, mouth, model)
        return True

    def resume(self, cue: Cue, tools: Sequence[AgentTool], has_remote: bool, mouth: Mouth) -> bool:
        """Whether the caller's words were taken as their answer about a pending call."""
        pending, text = cue.past.last.pending, cue.question
        if not (pending and (tool := next((each for each in tools if each.name == pending.tool), None))):
            return False
        if intents.calls_it_off(text) or (pending.awaits == "change" and intents.disagrees(text)):
            self._ask([wording.CALLED_OFF], None, Verdict.AWAITED, mouth)
        elif pending.awaits == "yes" and intents.agrees(text):
            mouth.judge(Verdict.CALLED)  # "Yes... but for five."
            self.make(tool, pending.values, cue, mouth, agreed=_was_read_back(cue))
        elif pending.awaits == "yes" and intents.disagrees(text):
            self._ask([wording.WHAT_TO_CHANGE], replace(pending, awaits="change"), Verdict.LACKING, mouth)
        elif has_remote or not tool.fillable or questions.asks_openly(text):
            return False
        else:
            with mouth.timeline.stage("arguments"):
                news = self._news(tool, pending, cue, mouth)
            moves_on = questions.asks_something(text) or len(text.split()) > MOST_MISHEARD_WORDS
            if not news and (moves_on or cue.past.last.failed):
                return False
            mouth.note(failed=not news)
            self._advance(tool, {**pending.values, **news}, cue, mouth)
        return True

    def make(self, tool: AgentTool, arguments: Values, cue: Cue, mouth: Mouth, agreed: bool = False) -> None:
        """Read the call back if it needs a yes, and else hand it over or run it."""
        past, call = cue.past, ToolCall(tool.name, arguments, new_id("call"))
        repeats = [each.id for each in past.calls if (each.name, each.arguments) == (tool.name, arguments)]
        if any(each.id in repeats for each in past.awaited):
            mouth.say(wording.STILL_WORKING)
        elif past.untold.keys() & repeats:
            pass  # They ask again because they did not hear the result, which this reply tells.
        elif tool.needs_a_yes(cue.settings.call) and not agreed:
            warning = [wording.DONE_BEFORE] if repeats else []
            clauses = [*warning, *wording.read_back(tool, arguments)]
            self._ask(clauses, Pending(tool.name, arguments, "yes"), None, mouth)
        elif not tool.function:
            mouth.call(call)
        elif (result := mouth.run(call, tool)) is None:
            mouth.say(wording.STILL_WORKING)
        else:
            self._tell(replace(cue, past=past.after(call, result)), mouth)

    def _advance(
        self, tool: AgentTool, values: Values, cue: Cue, mouth: Mouth, model: str = "worker"
    ) -> None:
        absent = missing(tool.skeleton.slots, values)
        mouth.judge(Verdict.LACKING if absent else Verdict.CALLED)
        mouth.credit(Answer(model))
        if absent:
            question = wording.question_for(absent[0], tool.skeleton.slots)
            self._ask([question], Pending(tool.name, values, "argument"), None, mouth)
        else:
            self.make(tool, json.loads(tool.skeleton.render(values)), cue, mouth)

    def _news(self, tool: AgentTool, pending: Pending, cue: Cue, mouth: Mouth) -> Values:
        """The values that the caller's answer adds or changes."""
        slots, text = tool.skeleton.slots, cue.question
        if pending.awaits != "argument":
            for earlier in ([], [Message("assistant", cue.past.last.in_full)]):
                values = self._arguments.in_words(tool, slots, text, earlier, mouth.job).values
                if news := {
                    name: value for name, value in values.items() if value != pending.values.get(name)
                }:
                    return news
            return {}
        absent = [path.partition(".")[0] for path in missing(slots, pending.values)]
        unfilled = [slot for slot in slots if slot.name in absent or pending.values.get(slot.name) is None]
        wanted = next(slot for slot in slots if slot.name == absent[0])
        if intents.agrees(text) and wanted.kind is Kind.TEXT:
            return {}
        # Without the options that were offered, or the worker might take one for the answer.
        asked = [Message("assistant", wording.question_for(absent[0], ()))]
        news = self._arguments.in_words(tool, unfilled, text, asked, mouth.job).values
        if wanted.name not in news and not questions.asks_something(text):
            # A bare answer is the value itself, which the worker may have given to another slot.
            is_text = isinstance(value := read_value(wanted, text), str) and not wanted.options
            if value is not None and not (is_text and (news or not intents.takes_the_floor(text, True))):
                news = {name: each for name, each in news.items() if each != value} | {wanted.name: value}
        return news

    def _ask(
        self, clauses: Sequence[str], pending: Pending | None, verdict: Verdict | None, mouth: Mouth
    ) -> None:
        mouth.judge(verdict)
        mouth.note(pending=pending)
        for clause in clauses:
            mouth.say(clause)


def _was_read_back(cue: Cue) -> bool:
    """A yes counts only if the caller heard every argument."""
    last = cue.past.replies[0]
    return last.message.text.startswith(last.notes.in_full.removesuffix(wording.GO_AHEAD).strip())
