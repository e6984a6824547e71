"""Getting a tool call made: asking for what it lacks, reading it back, and making it once."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from halfbeat.answers.answerer import Answer
from halfbeat.dialogue import intents
from halfbeat.dialogue.arguments import of_request, of_words, tool_for
from halfbeat.dialogue.state import PendingCall, ReplyContext
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Message, Request, ToolCall
from halfbeat.runtime.ids import new_id
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.slots import Kind
from halfbeat.skeleton.values import read_value
from halfbeat.tools import questions, wording
from halfbeat.tools.filling import as_written
from halfbeat.tools.tool import AgentTool

# The worker's confidence, below which a planner decides. A remote one is far better than the local one.
UNSURE, UNSURE_BESIDE_REMOTE = 0.6, 0.9
MOST_MISHEARD_WORDS = 5  # An answer that gives nothing is asked for again, unless it is longer than this.


class ToolDialogue:
    def __init__(self, catalog: Catalog, tell: Callable[[ReplyContext, ReplyWriter], None]) -> None:
        """`tell` speaks the results that a cue's history ends with."""
        self._catalog, self._tell = catalog, tell

    def begin(
        self, context: ReplyContext, tools: Sequence[AgentTool], has_remote: bool, writer: ReplyWriter
    ) -> bool | None:
        """Whether the caller's words were taken as a request for a tool. None: ask the remote planner."""
        required, model = context.options.tool_choice == "required", "worker"
        if not (tools := [tool for tool in tools if tool.fillable]):
            return False
        if intents.agrees(context.question) and not (required or context.past.last.in_full.endswith("?")):
            return False  # Nothing was offered, so it asks for nothing.
        said, worker = (Message("user", context.question),), self._catalog.worker
        request = Request(said, tools=tuple(tools), tool_required=required, job=writer.job)
        with writer.timeline.stage("worker"):
            chosen, confidence = tool_for(worker, replace(request, effort="instant"), context.past)
        if has_remote and confidence < UNSURE_BESIDE_REMOTE:
            return None
        if confidence < UNSURE:
            with writer.timeline.stage("planner"):
                chosen, model = self._catalog.planner.choose_tool(request), "planner"
        if not (tool := next((each for each in tools if each is chosen), None)):
            return False
        with writer.timeline.stage("arguments"):
            values, confidence = of_request(worker, tool, context, writer.job)
        if has_remote and (confidence < UNSURE_BESIDE_REMOTE or missing(tool.skeleton.slots, values)):
            return None
        self._advance(tool, values, context, writer, model)
        return True

    def resume(
        self, context: ReplyContext, tools: Sequence[AgentTool], has_remote: bool, writer: ReplyWriter
    ) -> bool:
        """Whether the caller's words were taken as their answer about a pending call."""
        pending, text = context.past.last.pending, context.question
        if not (pending and (tool := next((each for each in tools if each.name == pending.tool), None))):
            return False
        if intents.calls_it_off(text) or (pending.awaits == "change" and intents.disagrees(text)):
            self._ask([wording.CALLED_OFF], None, Verdict.AWAITED, writer)
        elif pending.awaits == "yes" and intents.agrees(text):
            writer.judge(Verdict.CALLED)  # "Yes... but for five."
            was_heard = pending.read_back in context.past.replies[0].message.text
            self.make(tool, pending.values, context, writer, agreed=was_heard)
        elif pending.awaits == "yes" and intents.disagrees(text):
            self._ask([wording.WHAT_TO_CHANGE], replace(pending, awaits="change"), Verdict.LACKING, writer)
        elif has_remote or not tool.fillable or intents.asks_openly(text):
            return False
        else:
            with writer.timeline.stage("arguments"):
                news = self._news(tool, pending, context, writer)
            moves_on = intents.asks_something(text) or len(text.split()) > MOST_MISHEARD_WORDS
            if not news and (moves_on or context.past.last.failed):
                return False
            writer.note(failed=not news)
            self._advance(tool, {**pending.values, **news}, context, writer)
        return True

    def make(
        self,
        tool: AgentTool,
        arguments: Values,
        context: ReplyContext,
        writer: ReplyWriter,
        agreed: bool = False,
    ) -> None:
        """Read the call back if it needs a yes, and else hand it over or run it."""
        past, call = context.past, ToolCall(tool.name, arguments, new_id("call"))
        repeats = [each.id for each in past.calls if (each.name, each.arguments) == (tool.name, arguments)]
        if any(each.id in repeats for each in past.awaited):
            writer.say(wording.STILL_WORKING)
        elif past.untold.keys() & repeats:
            pass  # They ask again because they did not hear the result, which this reply tells.
        elif tool.needs_a_yes(context.settings.call) and not agreed:
            warning = [wording.DONE_BEFORE] if repeats else []
            own, today = context.settings.wording_of(tool.name), context.settings.now().date()
            said, question = questions.read_back(tool, arguments, own, today)
            pending = PendingCall(tool.name, arguments, "yes", " ".join(said))
            self._ask([*warning, *said, *filter(None, [question])], pending, None, writer)
        elif not tool.function:
            writer.call(call)
        elif (result := writer.run(call, tool)) is None:
            writer.say(wording.STILL_WORKING)
        else:
            self._tell(replace(context, past=past.after(call, result)), writer)

    def _advance(
        self,
        tool: AgentTool,
        values: Values,
        context: ReplyContext,
        writer: ReplyWriter,
        model: str = "worker",
    ) -> None:
        absent = missing(tool.skeleton.slots, values)
        writer.judge(Verdict.LACKING if absent else Verdict.CALLED)
        writer.credit(Answer(model))
        if absent:
            question = questions.question_for(absent[0], tool, context.settings.wording_of(tool.name))
            self._ask([question], PendingCall(tool.name, values, "argument"), None, writer)
        else:
            self.make(tool, json.loads(tool.skeleton.render(values)), context, writer)

    def _news(
        self, tool: AgentTool, pending: PendingCall, context: ReplyContext, writer: ReplyWriter
    ) -> Values:
        """The values that the caller's answer adds or changes."""
        slots, text, worker = tool.skeleton.slots, context.question, self._catalog.worker
        answer, today = Message("user", text), context.settings.now().date()
        if pending.awaits != "argument":
            for earlier in ([], [Message("assistant", context.past.last.in_full)]):
                values, _ = of_words(worker, tool, slots, [*earlier, answer], today, writer.job)
                if news := {name: each for name, each in values.items() if each != pending.values.get(name)}:
                    return news
            return {}
        absent = [path.partition(".")[0] for path in missing(slots, pending.values)]
        unfilled = [slot for slot in slots if slot.name in absent or pending.values.get(slot.name) is None]
        wanted = next(slot for slot in slots if slot.name == absent[0])
        if intents.agrees(text) and wanted.kind is Kind.TEXT:
            return {}
        # Without the options that were offered, or the worker might take one for the answer.
        asked = Message("assistant", questions.plain_question(absent[0]))
        news, _ = of_words(worker, tool, unfilled, [asked, answer], today, writer.job)
        if wanted.name not in news and not intents.asks_something(text):
            # A bare answer is the value itself, which the worker may have given to another slot.
            value = read_value(wanted, as_written(text, [wanted], today))
            is_text = isinstance(value, str) and not wanted.options
            if value is not None and not (is_text and (news or not intents.interrupts(text, True))):
                news = {name: each for name, each in news.items() if each != value} | {wanted.name: value}
        return news

    def _ask(
        self,
        clauses: Sequence[str],
        pending: PendingCall | None,
        verdict: Verdict | None,
        writer: ReplyWriter,
    ) -> None:
        writer.judge(verdict)
        writer.note(pending=pending)
        for clause in clauses:
            writer.say(clause)
