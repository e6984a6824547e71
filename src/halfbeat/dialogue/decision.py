"""What to do about a turn, as a pure function of the dialogue so far and of what the turn means."""

from collections.abc import Mapping
from dataclasses import replace

from halfbeat.dialogue import tasks
from halfbeat.dialogue.agenda import Agenda, Task
from halfbeat.dialogue.meaning import Call, Decision, GoOn, Repeat, Respond, Say, Step, Understanding, Wait
from halfbeat.dialogue.state import ReplyContext
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.models.worker.turn_skeleton import SMALL_TALK
from halfbeat.settings.tools import MESSAGE_TOOL
from halfbeat.tools import wording
from halfbeat.tools.tool import AgentTool
from halfbeat.values.text import split_sentences

MISSES_BEFORE_A_PERSON, MOST_MISSES, MOST_DIGRESSIONS = 2, 4, 4
LEAST_CONFIDENCE = 0.4  # Recognition's, for words to be acted on the first time.
_PHRASES = {"asks": "dont_know", "person": "nobody", "agrees": "go_ahead", "nothing": "not_understood"}


def decide(context: ReplyContext, tools: Mapping[str, AgentTool], turn: Understanding) -> Decision:
    """Words that may have been misheard are asked for again, once, before they change or end anything."""
    decision, before, call = _on_the_words(context, tools, turn), context.past.agenda, context.settings.call
    if context.past.confidence >= LEAST_CONFIDENCE or before.asked_again:
        return decision
    acts = any(isinstance(step, Call) or (isinstance(step, Say) and step.closing) for step in decision.steps)
    # A value that will be read back is checked then.
    is_read_back = any(
        tools[task.tool].needs_a_yes(call) for task in decision.agenda.tasks[:1] if task.tool in tools
    )
    is_checked = is_read_back and len(decision.agenda.tasks) >= len(before.tasks)
    if acts or (decision.agenda.tasks != before.tasks and not is_checked):
        again = Say((context.settings.phrases.not_understood,))
        return Decision(replace(before, asked_again=True), (again,), goes_on=not before.offered_person)
    return decision


def _on_the_words(context: ReplyContext, tools: Mapping[str, AgentTool], turn: Understanding) -> Decision:
    before = context.past.agenda
    agenda = Agenda(
        tuple(task for task in before.tasks if task.tool in tools),
        {**before.known, "name": turn.caller} if turn.caller else before.known,
    )
    if about_the_call := _about_the_call(context, turn, replace(before, known=agenda.known)):
        return about_the_call
    if not (agenda.tasks or turn.requests):
        # A reply that may use no tools leaves the requests for the next.
        kept = before.tasks if context.options.tool_choice == "none" else ()
        step = _parting(context) if _needs_nothing_else(context, turn) else _response(context, turn)
        return Decision(replace(agenda, tasks=kept), (step,), goes_on=not kept)
    steps: list[Step] = []
    # A yes to the offer of a person, or to more of a list, is none to the task.
    kinds = (
        turn.kinds - {"agrees", "refuses"} if before.offered_person or context.past.last.more else turn.kinds
    )
    answered = agenda.tasks and tasks.answered(agenda, replace(turn, kinds=kinds), context, tools)
    if answered:
        agenda, steps = answered.agenda, [*answered.steps]
    if turn.requests:
        agenda = tasks.requested(agenda, turn.requests, context, tools)
    elif not answered:
        return _beside_the_task(context, turn, agenda)
    if "asks" in turn.kinds and turn.main_kind == "asks":
        steps.append(Respond("dont_know", from_documents=True))
    return replace(answered or Decision(agenda), agenda=agenda, steps=tuple(steps))


def _about_the_call(context: ReplyContext, turn: Understanding, agenda: Agenda) -> Decision | None:
    kinds, call, last = turn.kinds, context.settings.call, context.past.last
    if ("person" in kinds or (agenda.offered_person and "agrees" in kinds)) and context.options.has_person:
        return Decision(Agenda(known=agenda.known), (Say((call.handoff,), "asked"),), goes_on=False)
    task = None if "refuses" in kinds else agenda.offered_task
    # A yes to that offer may be understood as asking for a person, or for the tool.
    if task and ("person" in kinds or [each.tool for each in turn.requests] == [task.tool]):
        return Decision(Agenda((task,), agenda.known))
    has_news = turn.about_task and (turn.about_task.said or turn.about_task.wrong)
    if turn.requests or has_news or "asks" in kinds:
        return None
    offered = Task(MESSAGE_TOOL) if agenda.offered_message else agenda.offered_task
    if offered and "agrees" in kinds and not kinds & tasks.DOUBTS:
        return Decision(Agenda((offered, *agenda.tasks), agenda.known))
    if offered and turn.main_kind == "agrees" and "refuses" not in kinds and not agenda.misses:
        phrases = context.settings.phrases
        offer = phrases.offer_message if agenda.offered_message else phrases.offer_person
        return Decision(replace(agenda, misses=1), (Say((phrases.not_understood, offer)),), goes_on=False)
    if offered and "refuses" in kinds and "goodbye" not in kinds:
        return Decision(Agenda(agenda.tasks, agenda.known), (Respond("acknowledges"),))
    if "hold" in kinds and not kinds & {"agrees", "refuses", "abandons"}:
        return Decision(agenda, (Wait(),), goes_on=False)
    if "repeat" in kinds and last.in_full:
        return Decision(agenda, (Repeat(),), goes_on=False)
    if "goodbye" in kinds and not (
        "agrees" in kinds and any(task.awaits == "yes" for task in agenda.tasks[:1])
    ):
        undone = [Say((wording.NOT_DONE,))] if agenda.tasks else []
        return Decision(Agenda(known=agenda.known), (*undone, _parting(context)))
    if last.more and kinds & {"agrees", "acknowledges"}:
        return Decision(agenda, (GoOn(),), Verdict.AWAITED)
    return None


def _parting(context: ReplyContext) -> Step:
    call = context.settings.call
    return Say((call.farewell,), "goodbye") if call.hang_up_on_goodbye else Respond("goodbye")


def _needs_nothing_else(context: ReplyContext, turn: Understanding) -> bool:
    if turn.main_kind != "refuses" or turn.might_ask:
        return False
    settings = context.settings
    offers = (
        settings.phrases.thanks,
        settings.phrases.acknowledges,
        settings.wording_of(MESSAGE_TOOL).result,
    )
    return context.past.last.in_full.endswith(tuple(filter(None, offers)))


def _response(context: ReplyContext, turn: Understanding) -> Respond:
    kind, last = turn.main_kind, context.past.last.in_full
    if kind == "agrees" and not last.endswith("?"):
        kind = "acknowledges"
    phrase = kind if kind in SMALL_TALK else _PHRASES.get(kind, "acknowledges")
    return Respond(phrase, turn.might_ask and kind != "person")


def _beside_the_task(context: ReplyContext, turn: Understanding, agenda: Agenda) -> Decision:
    """The turn did nothing for the task in hand, whose question comes again after any reply."""
    before, settings, kind = context.past.agenda, context.settings, turn.main_kind
    if kind in ("agrees", "refuses", "acknowledges") and (not before.misses or before.offered_person):
        return Decision(replace(agenda, misses=before.misses or 1))
    if kind in turn.kinds & {"asks", "person", *SMALL_TALK} - {"acknowledges"}:
        response = _response(context, turn)
        # A set phrase's own question would be one too many.
        told = [
            each for each in split_sentences(getattr(settings.phrases, response.phrase)) if each[-1] != "?"
        ]
        step = response if kind in ("asks", "person") else Say(tuple(told))
        if before.digressions + 1 >= MOST_DIGRESSIONS:
            return Decision(agenda.with_first(None), (step, Say((wording.LEFT,))))
        return Decision(replace(agenda, digressions=before.digressions + 1), (step,))
    agenda = replace(agenda, misses=before.misses + 1, digressions=before.digressions)
    if agenda.misses >= MOST_MISSES:
        return Decision(replace(agenda.with_first(None), misses=0), (Say((wording.GIVEN_UP,)),))
    if agenda.misses == MISSES_BEFORE_A_PERSON and context.options.has_person:
        offer = Say((settings.phrases.offer_person,))
        return Decision(replace(agenda, offered_person=True), (offer,), goes_on=False)
    if turn.might_ask:
        return Decision(agenda, (Respond("not_understood", from_documents=True),))
    is_unheard = not turn.kinds & {"unsure", "refuses", "agrees"}
    return Decision(agenda, (Say((settings.phrases.not_understood,)),) * is_unheard)
