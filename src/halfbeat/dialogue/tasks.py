"""A request's way to a tool call: its values, a question for each that it lacks, a read-back and a yes.

These are pure functions too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from halfbeat.dialogue.agenda import Agenda, Task
from halfbeat.dialogue.meaning import Call, Decision, Say, ToolMention, Understanding
from halfbeat.dialogue.state import DialogueState, ReplyContext
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.models.interface import ToolCall
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.slots import Kind
from halfbeat.skeleton.values import conform
from halfbeat.tools import questions, results, wording
from halfbeat.tools.spoken_values import ACCOUNTS, detail_of
from halfbeat.tools.tool import AgentTool
from halfbeat.values.dictation import read_phone, was_dictated

MOST_TASKS = 4
DOUBTS = {"refuses", "hold", "unsure", "person", "repeat", "nothing"}  # Beside one, a yes does not count.
Tools = Mapping[str, AgentTool]


def answered(agenda: Agenda, turn: Understanding, context: ReplyContext, tools: Tools) -> Decision | None:
    """What the turn does to the task in hand, if anything."""
    task, kinds = agenda.tasks[0], turn.kinds
    tool, mention = tools[task.tool], turn.about_task or ToolMention(task.tool)
    changed = _with(task, mention)
    has_news = changed.values != task.values or changed.disowned != task.disowned
    slot = next((each for each in tool.skeleton.slots if each.name == task.asked), None)
    takes_a_no = task.offered or (slot and (slot.kind is Kind.BOOLEAN or not slot.required))
    is_answer = has_news or (task.awaits == "argument" and takes_a_no)
    is_turned_down = "refuses" in kinds and turn.requests and not is_answer
    if is_turned_down or ("abandons" in kinds and (turn.requests or not has_news)):
        return _dropped(agenda, says_so=not turn.requests)
    if has_news:
        is_supplied = task.awaits == "argument" and task.asked in changed.values.keys() - task.values.keys()
        verdict = Verdict.AWAITED if is_supplied else None
        return Decision(agenda.with_first(replace(changed, awaits="nothing")), (), verdict)
    says_yes, says_no = "agrees" in kinds and not kinds & DOUBTS, "refuses" in kinds
    if task.awaits == "yes" and says_yes:
        if task.read_back not in context.past.replies[0].message.text or task.lacking(tool):
            return Decision(agenda)
        return replace(_called(agenda, tool, context.past), verdict=Verdict.AWAITED)
    if task.awaits == "yes" and says_no and "asks" not in kinds:
        asked = Say((wording.WHAT_TO_CHANGE,))
        return Decision(agenda.with_first(replace(task, awaits="change")), (asked,), Verdict.LACKING, False)
    if task.awaits == "change" and says_no and "asks" not in kinds:
        return _dropped(agenda, says_so=True)
    if task.awaits == "argument" and task.offered and (says_yes or says_no):
        mention = ToolMention(task.tool, {task.asked: task.offered} if says_yes else {})
        task = replace(_with(task, mention), disowned=task.disowned | {task.asked})
        return Decision(agenda.with_first(task))
    if task.awaits == "argument" and (says_yes or says_no or "unsure" in kinds):
        if slot and slot.kind is Kind.BOOLEAN and "unsure" not in kinds:
            return Decision(agenda.with_first(task.given_also({slot.name: says_yes}, "said")))
        if slot and not slot.required and not says_yes:
            return Decision(agenda.with_first(replace(task, disowned=task.disowned - {slot.name})))
    return Decision(agenda) if mention.said or mention.picked else None


def requested(agenda: Agenda, mentions: Sequence[ToolMention], context: ReplyContext, tools: Tools) -> Agenda:
    """New requests come first. One for a tool that is open already adds to that task."""
    still_open = {task.tool: task for task in agenda.tasks}
    new = []
    for mention in mentions:
        task = replace(_with(still_open.pop(mention.tool, Task(mention.tool)), mention), awaits="nothing")
        new.append(task.given_also(_carried_over(task, tools, context), "look-up"))
    rest = [task for task in agenda.tasks if task.tool in still_open]
    return replace(agenda, tasks=(*new, *rest)[:MOST_TASKS])


def planned(call: ToolCall, context: ReplyContext) -> Task:
    """A remote planner's call, without any detail of the caller's that nobody gave."""
    past = context.past
    given = [context.settings.instructions, past.question, *(each.text for each in past.messages)]
    values = {
        name: value
        for name, value in call.arguments.items()
        if detail_of(name) in (None, "birth") or was_dictated(str(value), " ".join(given))
    }
    return replace(Task(call.name).given_also(values, "planner"), planned=True)


def advance(agenda: Agenda, context: ReplyContext, tools: Tools) -> Decision:
    """The next thing that the task in hand needs."""
    if not (tool := tools.get(agenda.tasks[0].tool)):
        return Decision(agenda.with_first(None))
    task, settings = _completed(agenda.tasks[0], agenda.known, tool, context), context.settings
    own, past = settings.wording_of(tool.name), context.past
    if lacking := task.lacking(tool):
        offered = "" if lacking[0] in task.disowned else _own_number(lacking[0], tool, context)
        task = replace(task, awaits="argument", asked=lacking[0].partition(".")[0], offered=offered)
        question = Say((wording.OWN_NUMBER if offered else questions.question_for(lacking[0], tool, own),))
        return Decision(agenda.with_first(task), (question,), Verdict.LACKING, False)
    repeats = _repeats(task, tool, past)
    if not tool.needs_a_yes(settings.call) or repeats & {*past.untold, *(each.id for each in past.awaited)}:
        return _called(agenda.with_first(task), tool, past)
    said, question_ = questions.read_back(tool, task.arguments(tool), own, settings.now().date())
    spellings = map(questions.spelling, task.spelled.values())
    clauses = (*[wording.DONE_BEFORE] * bool(repeats), *spellings, *said, *filter(None, [question_]))
    task = replace(task, awaits="yes", read_back=" ".join(said))
    return Decision(agenda.with_first(task), (Say(clauses),), goes_on=False)


def _own_number(argument: str, tool: AgentTool, context: ReplyContext) -> str:
    """The number that they are calling from, if it fits. It is offered, and never assumed."""
    origin = context.options.origin
    slots = (slot for slot in tool.skeleton.slots if slot.name == argument and detail_of(argument) == "phone")
    return next((conform(slot, read_phone(origin.number)) or "" for slot in slots if origin), "")


def _with(task: Task, mention: ToolMention) -> Task:
    wrong = mention.wrong & task.given.keys()
    kept = {name: each for name, each in task.given.items() if name not in wrong}
    spelled = {name: words for name, words in task.spelled.items() if name not in {*wrong, *mention.said}}
    task = replace(task, spelled={**spelled, **mention.spelled})
    task = replace(task, given=kept, disowned=task.disowned | wrong, planned=task.planned and not wrong)
    return task.given_also(mention.said, "said").given_also(mention.picked, "picked")


def _dropped(agenda: Agenda, says_so: bool) -> Decision:
    if not says_so:
        return Decision(agenda.with_first(None))
    return Decision(agenda.with_first(None), (Say((wording.CALLED_OFF,)),), Verdict.AWAITED)


def _called(agenda: Agenda, tool: AgentTool, past: DialogueState) -> Decision:
    task = agenda.tasks[0]
    # A look-up may be about anybody.
    told = {} if tool.is_look_up else {detail_of(name): value for name, value in task.values.items()}
    rest = Agenda(agenda.tasks[1:], {**agenda.known, **{key: value for key, value in told.items() if key}})
    repeats = _repeats(task, tool, past)
    if any(each.id in repeats for each in past.awaited):
        return Decision(rest, (Say((wording.STILL_WORKING,)),), goes_on=False)
    if (
        past.untold.keys() & repeats
    ):  # They ask again as they did not hear the result, which this reply tells.
        return Decision(rest)
    return Decision(rest, (Call(tool.name, task.arguments(tool)),), Verdict.CALLED)


def _repeats(task: Task, tool: AgentTool, past: DialogueState) -> set[str]:
    return {
        each.id for each in past.calls if (each.name, each.arguments) == (tool.name, task.arguments(tool))
    }


def _is_harmless(task: Task, tool: AgentTool, context: ReplyContext) -> bool:
    """Whether it may take a value that was not said for it. A client's tool may act with no read-back."""
    is_picked = any(each.origin == "picked" for each in task.given.values())
    return is_picked or tool.is_look_up or tool.needs_a_yes(context.settings.call)


def _carried_over(task: Task, tools: Tools, context: ReplyContext) -> Values:
    """From the call just before, if it only looked something up or failed: "What's free on Friday?"."""
    tool, (last, result) = tools[task.tool], context.past.latest_result
    if not (last and last.name in tools) or (last.name == task.tool and not task.given):
        return {}
    is_retry = last.name == task.tool and wording.told(result)[:1] == [wording.FAILED]
    if not is_retry and (
        tools[last.name].needs_a_yes(context.settings.call) or not _is_harmless(task, tool, context)
    ):
        return {}
    slots = [slot for slot in tool.skeleton.slots if is_retry or slot.required]
    return results.fields_for((slot for slot in slots if slot.name not in task.given), last.arguments)


def _completed(task: Task, known: Mapping[str, Any], tool: AgentTool, context: ReplyContext) -> Task:
    """With what the caller has told us about themselves, and what other tools' results hold."""
    if task.planned:
        return task
    first, _, last = str(known.get("name", "")).rpartition(" ")
    known = {"first name": first, "last name": last, **known} if first else known
    past = context.past
    records = [
        {key: value for key, value in record.items() if key not in call.arguments}
        for call in reversed(past.calls)
        if call.name != tool.name and (record := results.record_of(past.results.get(call.id, "")))
    ]
    for slot in tool.skeleton.slots:
        if not slot.required or slot.name in task.given or slot.name in task.disowned:
            continue
        is_anybodys = tool.is_look_up and slot.name == "name"
        if not is_anybodys and (value := conform(slot, known.get(detail_of(slot.name) or ""))) is not None:
            task = task.given_also({slot.name: value}, "known")
        elif _is_harmless(task, tool, context) or detail_of(slot.name) in ACCOUNTS:
            found = (results.fields_for([slot], record) for record in records)
            task = task.given_also(next(filter(None, found), {}), "result")
    return task
