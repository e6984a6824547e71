"""Has a turn understood and decided, and carries the decision out: words, documents, planners and tools."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from halfbeat.answers.answerer import Answer, DocumentAnswers, SearchResult
from halfbeat.answers.fixed_replies import ReplyMatcher
from halfbeat.answers.mended import MendedMatcher
from halfbeat.dialogue import tasks
from halfbeat.dialogue.agenda import Agenda, Task
from halfbeat.dialogue.client_requests import after_handoffs, words_to_say
from halfbeat.dialogue.decision import decide
from halfbeat.dialogue.keys import understand_keys
from halfbeat.dialogue.local_planner import LocalPlanner
from halfbeat.dialogue.meaning import Call, Decision, GoOn, Repeat, Respond, Say, Understanding, Wait
from halfbeat.dialogue.messages import TAKE_MESSAGE, may_take_message, offer_message, with_whole_message
from halfbeat.dialogue.remote_planner import RemotePlanner
from halfbeat.dialogue.state import Closing, ReplyContext, ReplyNotes
from halfbeat.dialogue.understanding import LEAST_PERSON, ToolTurn
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import ToolCall
from halfbeat.models.worker.turn_skeleton import PLACES, SMALL_TALK, turn_source
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.hearing.whisper import Listening
from halfbeat.tools import choices, people, questions, wording
from halfbeat.tools.tool import AgentTool
from halfbeat.values.text import split_sentences

MOST_CALLS_IN_A_ROW = 8
GIST_WORDS = 12
# These are chances. Those for a yes and a no were set on held-out turns, and the rest from a few examples.
MIGHT_ASK, LEAST_MAIN_KIND, LEAST_KIND = 0.1, 0.2, 0.5  # From the first, the documents are tried.
LEAST_YES, LEAST_NO = 0.85, 0.4  # A false yes runs a tool.
LEAST_QUESTION_AS_WELL = 0.85  # Beside a request or a value, which is often put as a question.
LEAST_BESIDE_REMOTE = 0.9  # A remote planner gets any request that is less sure.
_CLOSINGS: dict[str | None, Closing] = {"transfer": "asked", "hang_up": "goodbye"}


class Policy:
    def __init__(
        self,
        documents: DocumentAnswers | None,
        catalog: Catalog,
        tools: Sequence[AgentTool],
        replies: ReplyMatcher | None = None,
        mended: MendedMatcher | None = None,
        message_requests: ReplyMatcher | None = None,
    ) -> None:
        self._mended, self._message_requests = mended, message_requests
        self.documents, self.tools, self._replies, self._catalog = documents, tools, replies, catalog
        self.planner = LocalPlanner(catalog, bool(documents))
        self._remote = RemotePlanner(catalog)

    def listening(self, context: ReplyContext) -> Listening:
        """What recognition should listen for in the caller's next turn."""
        tools, settings, lead_in = self._tools(context), context.settings, ""
        if (task := context.past.agenda.asking) and task.tool in tools:
            lead_in = questions.lead_in(task.asked, tools[task.tool], settings.wording_of(task.tool))
        phrases = choices.phrases(tools.values()) if tools else ()
        return Listening(phrases, settings.call.interpret_from, lead_in)

    def expected_words(self, so_far: str, job: Job) -> list[str]:
        return self.documents.index.expected_words(so_far, job) if self.documents else []

    def think(self, context: ReplyContext, writer: ReplyWriter) -> None:
        context = after_handoffs(context) if context.past.results else context
        if context.options.direction and self._follows_direction(context, writer):
            return
        past = context.past
        if context.settings.call.interpret_from:
            writer.credit(Answer("ears"))
            _say(split_sentences(context.question), writer)
        elif (
            self._mended
            and not (past.agenda.tasks or past.untold)
            and self._mended.file.answer_to(context.question)
        ):
            self._carry_out(
                Decision(Agenda(known=past.agenda.known), (Respond("dont_know"),)), context, writer
            )
        elif (
            self._replies
            and context.question
            and not past.keys
            and (fixed := self._replies.match(context.question, writer.job))
        ):
            writer.note(closing=_CLOSINGS.get(fixed.then))
            writer.credit(Answer("halfbeat", fixed.say, fixed.say))
            _say(split_sentences(fixed.say), writer)
        elif not (context.question or past.untold):
            self._open(context, writer)
        else:
            self._answer(context, writer)

    def understand(self, context: ReplyContext, job: Job) -> Understanding:
        worker, tools, turn = self._catalog.worker, self._tools(context), Understanding()
        if context.past.keys:
            return understand_keys(context, tools)
        if any(tool.fillable for tool in tools.values()):
            read = ToolTurn(worker, context, tools, bool(self.documents), job)
            turn = replace(turn, about_task=read.about_task(), requests=read.requests(), caller=read.caller)
            turn, chances = replace(turn, confidence=read.confidence), read.reading.kinds
        else:
            source = turn_source(context.question, context.past.last_words, for_tools=False)
            chances = worker.understand(source, job).kinds
        has_more = turn.requests or (turn.about_task and turn.about_task.said)
        least = {
            "agrees": LEAST_YES,
            "refuses": LEAST_NO,
            "asks": LEAST_QUESTION_AS_WELL if has_more else LEAST_KIND,
            "person": max(LEAST_PERSON, chances["asks"]),  # "Who is the manager?"
        }
        if turn.requests and not self.documents:  # Only the tool can answer.
            chances = chances | {"asks": 0.0}
        kinds = frozenset(kind for kind, chance in chances.items() if chance >= least.get(kind, LEAST_KIND))
        main_kind = _main_kind(kinds, chances)
        might_ask = main_kind == "asks" or chances["asks"] >= MIGHT_ASK
        turn = replace(turn, kinds=kinds, main_kind=main_kind, might_ask=might_ask)
        for task in context.past.agenda.tasks[:1]:
            if task.tool == TAKE_MESSAGE.name:
                is_asked_for = (task.awaits, task.asked) == ("argument", "message")
                return with_whole_message(turn, context.question, is_asked_for)
        return turn

    def _follows_direction(self, context: ReplyContext, writer: ReplyWriter) -> bool:
        direction = context.options.direction
        if not direction or (context.options.tool_choice == "required" and self._tools(context)):
            return False
        if words := words_to_say(direction.text, self.planner.quoted_words, writer.job):
            writer.credit(Answer("halfbeat", words))
            _say(split_sentences(words), writer)
            return True
        if not direction.binding:
            return False
        writer.note(agenda=(agenda := context.past.agenda))
        if self._plan_remotely(context, None, writer):
            self._carry_out(Decision(_agenda(writer), goes_on=_agenda(writer) != agenda), context, writer)
        elif context.past.untold and not direction.apart:  # The local planner might change a result.
            return False
        else:
            self.planner.reply(context, writer)
        return True

    def _open(self, context: ReplyContext, writer: ReplyWriter) -> None:
        if context.settings.call.greeting and not context.past.items:
            writer.say(context.settings.call.greeting)
        else:
            self._carry_out(Decision(context.past.agenda, (Respond("greeting"),)), context, writer)

    def _answer(self, context: ReplyContext, writer: ReplyWriter) -> None:
        past, tools, turn = context.past, self._tools(context), Understanding()
        writer.note(agenda=past.agenda)
        if context.question:
            with writer.timeline.stage("understand"):
                turn = self.understand(context, writer.job)
        if past.last.answer and not past.agenda.tasks and _rejects(turn, past.last):
            writer.note(rejected=past.replies[0].id)
        decision = decide(context, tools, turn)
        if Wait() in decision.steps:
            self._carry_out(decision, context, writer)
        elif past.untold and (not context.question or _only_waits(turn, past.agenda)):
            self._tell(context, past.untold, writer)
            self._carry_out(Decision(_agenda(writer)), context, writer)
        elif self._passes_on(turn, decision, context, writer):
            self._carry_out(Decision(_agenda(writer)), context, writer)
        else:
            # A caller who cut a result short has their new words answered first.
            _tell_plainly(context, past.untold.keys() - past.attempted, writer)
            self._carry_out(decision, context, writer, past.untold.keys() & past.attempted)

    def _passes_on(
        self, turn: Understanding, decision: Decision, context: ReplyContext, writer: ReplyWriter
    ) -> bool:
        """Whether a remote planner has taken a turn that it does better with. An agreed call stays here."""
        tools, agenda = self._tools(context), decision.agenda
        if turn.requests:
            is_lacking = any(task.lacking(tools[task.tool]) for task in agenda.tasks[:1])
            is_unsure = turn.confidence < LEAST_BESIDE_REMOTE or is_lacking
        else:
            is_unsure = any(task.planned for task in agenda.tasks[:1]) and agenda.misses > 0
        is_agreed = any(isinstance(step, Call) for step in decision.steps)
        if is_agreed or not ((is_unsure or context.past.untold) and self._remote.serves(context.settings)):
            return False
        new = {each.tool for each in turn.requests}
        writer.note(
            agenda=replace(agenda, tasks=tuple(task for task in agenda.tasks if task.tool not in new))
        )
        return self._plan_remotely(context, None, writer)

    def _carry_out(
        self, decision: Decision, context: ReplyContext, writer: ReplyWriter, retold: Container[str] = ()
    ) -> None:
        """Its steps, then the results to be `retold`, and then whatever the agenda needs next."""
        tools, now, is_waiting = self._tools(context) | self._tools(context, decision.agenda), context, False
        while True:
            writer.note(agenda=decision.agenda)
            if decision.verdict:
                writer.judge(decision.verdict)
                if not writer.notes.in_full:
                    writer.credit(Answer("worker"))
            for step in decision.steps:
                if not isinstance(step, Call):
                    self._speak(step, context, writer)
                elif after := self._call(tools[step.tool], step, now, writer):
                    now = after
                else:
                    is_waiting = True
            _tell_plainly(context, () if Wait() in decision.steps else retold, writer)
            if not (decision.goes_on and (waiting := _agenda(writer).tasks)) or waiting[0].tool not in tools:
                return
            if writer.notes.in_full.endswith("?") and not (
                waiting[0].planned and waiting[0].awaits == "nothing"
            ):
                return  # One question at a time.
            decision, retold = tasks.advance(_agenda(writer), now, tools), ()
            # The next request's questions follow the result. Only a client's calls go out together.
            calls = [
                step for step in decision.steps if isinstance(step, Call) and not tools[step.tool].function
            ]
            if is_waiting and not calls:
                return

    def _speak(
        self, step: Say | Respond | Repeat | Wait | GoOn, context: ReplyContext, writer: ReplyWriter
    ) -> None:
        last = context.past.last
        match step:
            case Say(clauses, closing):
                writer.note(closing=closing)
                _say(clauses, writer)
            case Respond():
                self._respond(step, context, writer)
            case Wait():  # It all still stands once they are back.
                writer.note(answer=last.answer, more=last.more, in_full=last.in_full)
            case Repeat():
                writer.note(answer=last.answer, more=last.more)
                if not last.tells.keys() & context.past.untold.keys():
                    _say(split_sentences(last.in_full), writer)
            case GoOn():
                _say_answer(Answer("worker", last.more[0], more=last.more[1:]), writer)

    def _respond(self, step: Respond, context: ReplyContext, writer: ReplyWriter) -> None:
        settings = context.settings
        found = answer = None
        if self._mended and context.question and self._mended.file.answers:
            with writer.timeline.stage("mended answers"):
                answer = self._mended.answer(context.question, context.past.earlier, writer.job)
        if (documents := self.documents) and step.from_documents and not answer:
            with writer.timeline.stage("retrieve"):
                found = documents.search(context.question, context.past.earlier, writer.job)
            answer = documents.answer(found, settings, writer.timeline, writer.job)
        if (not answer or answer.declined) and (
            self._begins_message(step, context, writer) or self._plan_remotely(context, found, writer)
        ):
            return
        is_unmet = step.phrase == "dont_know" and (not answer or answer.declined)
        if is_unmet and self._offers_person(context, writer):
            return
        # The local planner might claim to have met a request, or to have undone one.
        is_asked_for = settings.general_answers and step.phrase == "dont_know"
        is_free = step.phrase != "nobody" and not _agenda(writer).tasks
        is_free = is_free and (is_asked_for or not context.past.has_requests)
        is_declined = step.phrase == "dont_know" and not (is_free and settings.general_answers)
        if answer and (is_declined or not answer.declined):
            _say_answer(answer, writer)
            if answer.declined:
                offer_message(context.options, writer)
            return
        writer.judge(None)
        if is_free and self.planner.may_speak(settings):
            self.planner.reply(context, writer)
        else:
            writer.credit(Answer("halfbeat", phrase := getattr(settings.phrases, step.phrase)))
            writer.say(phrase)
            if step.phrase in ("nobody", "dont_know"):
                offer_message(context.options, writer)

    def _begins_message(self, step: Respond, context: ReplyContext, writer: ReplyWriter) -> bool:
        """Whether a turn that would have been turned down asks to leave a message, which is then begun."""
        if not (
            self._message_requests
            and step.phrase in ("dont_know", "nobody")
            and may_take_message(context.options, writer)
            and self._message_requests.match(context.question, writer.job)
        ):
            return False
        self._carry_out(Decision(Agenda((Task(TAKE_MESSAGE.name),), _agenda(writer).known)), context, writer)
        return True

    def _offers_person(self, context: ReplyContext, writer: ReplyWriter) -> bool:
        worker, agenda, request = self._catalog.worker, _agenda(writer), context.question
        tool = None if agenda.tasks else people.tool_for_a_person(worker, self._tools(context).values())
        if not (tool and people.wants_something_done(worker, request, writer.job)):
            return False
        task = Task(tool.name).given_also(people.told_to_the_person(tool, request), "said")
        writer.note(agenda=replace(agenda, offered_task=task))
        phrases = context.settings.phrases
        writer.credit(Answer("halfbeat", phrases.cannot))
        _say((phrases.cannot, phrases.offer_person), writer)
        return True

    def _call(
        self, tool: AgentTool, step: Call, context: ReplyContext, writer: ReplyWriter
    ) -> ReplyContext | None:
        """The dialogue once its result is told. None if that is still to come."""
        call = ToolCall(tool.name, step.arguments, new_id("call"))
        if not tool.function:
            writer.call(call)
        elif (result := writer.run(call, tool)) is None:
            writer.say(wording.STILL_WORKING)
        else:
            self._tell(context := replace(context, past=context.past.after(call, result)), [call.id], writer)
            return context
        return None

    def _tell(self, context: ReplyContext, calls: Container[str], writer: ReplyWriter) -> None:
        if not self._plan_remotely(context, None, writer):
            _tell_plainly(context, calls, writer)

    def _tools(self, context: ReplyContext, agenda: Agenda | None = None) -> dict[str, AgentTool]:
        """The agent's own tool hides a client's of the same name."""
        offered = {tool.name: tool for tool in (*context.options.tools, *self.tools)}
        if any(task.tool == TAKE_MESSAGE.name for task in (agenda or context.past.agenda).tasks):
            offered[TAKE_MESSAGE.name] = TAKE_MESSAGE
        return {} if context.options.tool_choice == "none" else offered

    def _plan_remotely(self, context: ReplyContext, found: SearchResult | None, writer: ReplyWriter) -> bool:
        """Whether a remote planner has replied. Its calls go on the agenda, and so meet the same guards."""
        if not self._remote.serves(context.settings):
            return False
        may_call = context.past.calls_in_a_row < MOST_CALLS_IN_A_ROW or context.question
        tools = self._tools(context) if may_call else {}
        calls = self._remote.reply(context, [*tools.values()], found.sources if found else (), writer)
        planned: list[Task] = []
        for call in (call for call in calls or () if call.name in tools):
            planned.append(tasks.planned(call, context))
            if tools[call.name].function or tools[call.name].needs_a_yes(context.settings.call):
                break  # The planner is asked again once this one is settled.
        agenda, names = _agenda(writer), {task.tool for task in planned}
        rest = (task for task in agenda.tasks if task.tool not in names)
        writer.note(agenda=replace(agenda, tasks=(*planned, *rest)))
        return calls is not None


def _main_kind(kinds: frozenset[str], chances: dict[str, float]) -> str:
    """Of several, the one to reply to. An unknown turn is taken for a question."""
    if "person" in kinds:
        return "person"
    likeliest = max(chances.keys() - {*PLACES, "person"}, key=chances.__getitem__)
    if chances[likeliest] < LEAST_MAIN_KIND or ("asks" in kinds and likeliest != "bad_news"):
        return "asks"
    if likeliest in ("greeting", "thanks"):  # These come with other small talk, which says more.
        other = max({*SMALL_TALK} - {"greeting", "thanks", "acknowledges"}, key=chances.__getitem__)
        return other if chances[other] >= LEAST_MAIN_KIND else likeliest
    return likeliest


def _agenda(writer: ReplyWriter) -> Agenda:
    return writer.notes.agenda or Agenda()


def _rejects(turn: Understanding, last: ReplyNotes) -> bool:
    """A no to the offer of more rejects nothing."""
    return "complaint" in turn.kinds or (turn.main_kind == "refuses" and not last.in_full.endswith("?"))


def _only_waits(turn: Understanding, agenda: Agenda) -> bool:
    """Whether the caller's words add nothing to their waiting for a result."""
    is_asked = any(task.awaits != "nothing" for task in agenda.tasks[:1])
    return not (is_asked or turn.requests) and turn.main_kind in ("agrees", "acknowledges", "repeat")


def _say_answer(answer: Answer, writer: ReplyWriter) -> None:
    writer.note(answer=answer.answer, more=answer.more, failed=answer.declined)
    writer.credit(answer)
    writer.say(answer.reply)


def _tell_plainly(context: ReplyContext, calls: Container[str], writer: ReplyWriter) -> None:
    made, settings = {each.id: each for each in context.past.calls}, context.settings
    for call, result in context.past.untold.items():
        if call in calls:
            name, arguments = (made[call].name, made[call].arguments) if call in made else ("", {})
            sentences = wording.told_as(
                settings.wording_of(name).result, arguments, result, settings.now().date()
            )
            words = " ".join(sentences).split()
            # It is not told again to a caller who heard its gist and then moved on.
            gist = words[: min(len(words) // 2 + 1, GIST_WORDS)]
            writer.note(tells={**writer.notes.tells, call: " ".join(gist)})
            _say(sentences, writer)


def _say(clauses: Iterable[str], writer: ReplyWriter) -> None:
    for clause in clauses:
        writer.say(clause)
