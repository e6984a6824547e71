"""Decides who takes the caller's words: a fixed reply, a tool, the documents, a planner, or a set phrase."""

from collections.abc import Container, Iterable, Sequence
from functools import cache, partial

from halfbeat.answers.answerer import Answer, DocumentAnswers, SearchResult
from halfbeat.answers.fixed_replies import ReplyMatcher
from halfbeat.dialogue import intents
from halfbeat.dialogue.local_planner import LocalPlanner
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.remote_planner import RemotePlanner
from halfbeat.dialogue.state import Closing, ReplyContext
from halfbeat.dialogue.tool_calls import ToolDialogue
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.models.catalog import Catalog
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.hearing.whisper import Listening
from halfbeat.tools import choices, wording
from halfbeat.tools.tool import AgentTool
from halfbeat.values.text import split_sentences

NOBODY = "Sorry, there is nobody that I can put you through to."
MOST_CALLS_IN_A_ROW = 8
GIST_WORDS = 12
MIGHT_ASK = 0.1  # The chance of a question, from which the documents are tried first.
_CLOSINGS: dict[str | None, Closing] = {"transfer": "asked", "hang_up": "goodbye"}


class Policy:
    def __init__(
        self,
        documents: DocumentAnswers | None,
        catalog: Catalog,
        tools: Sequence[AgentTool],
        replies: ReplyMatcher | None = None,
    ) -> None:
        self.documents, self.tools, self._replies = documents, tools, replies
        self.planner = LocalPlanner(catalog, bool(documents))
        self._remote = RemotePlanner(catalog)
        self._tool_calls = ToolDialogue(catalog, self._tell)

    def prepare(self, options: SessionOptions) -> Listening:
        """What recognition should listen for, under a call's new options."""
        self.planner.admit(options.settings)
        phrases = choices.phrases([*options.tools, *self.tools])
        return Listening(phrases, options.settings.call.interpret_from)

    def expected_words(self, so_far: str, job: Job) -> list[str]:
        return self.documents.index.expected_words(so_far, job) if self.documents else []

    def think(self, context: ReplyContext, writer: ReplyWriter) -> None:
        past = context.past
        if context.settings.call.interpret_from:
            writer.credit(Answer("ears"))
            _say(split_sentences(context.question), writer)
        elif (
            self._replies
            and context.question
            and (fixed := self._replies.match(context.question, writer.job))
        ):
            writer.note(closing=_CLOSINGS.get(fixed.then))
            writer.credit(Answer("halfbeat", fixed.say))
            _say(split_sentences(fixed.say), writer)
        elif not context.question or (past.untold and _only_waits(context)):
            (self._tell if past.untold else self._open)(context, writer)
        elif intents.asks_for_quiet(context.question):
            last = past.last  # It all still stands once they are back.
            writer.note(answer=last.answer, more=last.more, in_full=last.in_full, pending=last.pending)
        elif not (past.untold and self._plan_remotely(context, None, writer)):
            # A caller who cut a result short has their new words answered first.
            _tell_plainly(context, past.untold.keys() - past.attempted, writer)
            if not self._about_the_call(context, writer):
                self._answer(context, writer)
            _tell_plainly(context, past.untold.keys() & past.attempted, writer)

    def _open(self, context: ReplyContext, writer: ReplyWriter) -> None:
        if context.settings.call.greeting and not context.past.items:
            writer.say(context.settings.call.greeting)
        elif not self._plan_remotely(context, None, writer):
            self._chat(context, "greeting", writer)

    def _tell(self, context: ReplyContext, writer: ReplyWriter) -> None:
        if not self._plan_remotely(context, None, writer):
            _tell_plainly(context, context.past.untold, writer)

    def _about_the_call(self, context: ReplyContext, writer: ReplyWriter) -> bool:
        settings, last, text = context.settings, context.past.last, context.question
        call = settings.call
        if call.handoff and intents.wants_a_person(text):
            writer.note(closing="asked")
            writer.say(call.handoff)
        elif last.in_full and intents.asks_to_repeat(text):
            writer.note(answer=last.answer, more=last.more, pending=last.pending)
            if not last.tells.keys() & context.past.untold.keys():
                _say(split_sentences(last.in_full), writer)
        elif call.hang_up_on_goodbye and intents.says_goodbye(text):
            writer.note(closing="goodbye")
            writer.say(call.farewell)
        elif last.more and intents.only_listens(text):
            writer.judge(Verdict.AWAITED)
            _say_answer(Answer("worker", last.more[0], more=last.more[1:]), writer)
        elif last.pending:
            return self._tool_calls.resume(
                context, self._tools(context), self._remote.serves(settings), writer
            )
        else:
            return False
        return True

    def _answer(self, context: ReplyContext, writer: ReplyWriter) -> None:
        """The likelier of the tools and the documents is tried first, since each try takes a pass."""
        tools, (kinds, found) = self._tools(context), self._search(context, writer)
        kind, read = max(kinds, key=kinds.__getitem__), cache(partial(self._read, context, found, writer))

        def from_documents(or_decline: bool = False) -> bool:
            if not found or ((answer := read()).declined and not or_decline):
                return False
            writer.judge(_verdict_on(answer, context.question, bool(tools)))
            _say_answer(answer, writer)
            return True

        if found and not self._is_for_tools(context, found, tools, writer.job) and from_documents():
            return
        taken = self._tool_calls.begin(context, tools, self._remote.serves(context.settings), writer)
        if taken or (taken is not None and from_documents()) or self._plan_remotely(context, found, writer):
            return
        if taken is None and self._tool_calls.begin(context, tools, False, writer):
            return
        if intents.wants_a_person(context.question):
            writer.say(NOBODY)
        elif not from_documents(or_decline=kind == "question" and not context.settings.general_answers):
            writer.judge(Verdict.COURTESY if not tools and _is_mere_courtesy(context.question) else None)
            self._chat(context, kind, writer)

    def _chat(self, context: ReplyContext, kind: str, writer: ReplyWriter) -> None:
        if self.planner.may_speak(context.settings):
            self.planner.reply(context, writer)
        else:
            writer.credit(Answer("halfbeat", phrase := getattr(context.settings.phrases, kind)))
            writer.say(phrase)

    def _tools(self, context: ReplyContext) -> list[AgentTool]:
        """The agent's own tool hides a client's of the same name."""
        offered = {tool.name: tool for tool in (*context.options.tools, *self.tools)}
        return [] if context.options.tool_choice == "none" else list(offered.values())

    def _search(
        self, context: ReplyContext, writer: ReplyWriter
    ) -> tuple[dict[str, float], SearchResult | None]:
        """The chance of each kind of turn, and what the documents have if it might be a question."""
        if not self.documents:
            return {"question": 1.0}, None
        with writer.timeline.stage("retrieve"):
            kinds = self.documents.ranker.kinds(context.question, writer.job)
            if kinds["question"] < min(MIGHT_ASK, max(kinds.values())):
                return kinds, None
            return kinds, self.documents.search(context.question, context.past.earlier, writer.job)

    def _is_for_tools(
        self, context: ReplyContext, found: SearchResult, tools: Sequence[AgentTool], job: Job
    ) -> bool:
        assert self.documents
        if (
            not tools
            or context.options.tool_choice == "required"
            or not intents.asks_something(context.question)
        ):
            return bool(tools)
        if intents.asks_how_to(context.question):
            return False
        likeness = max(self.documents.likeness(found.question, tool.summary, job) for tool in tools)
        return likeness >= found.likeness or intents.asks_for_something(context.question)

    def _read(self, context: ReplyContext, found: SearchResult | None, writer: ReplyWriter) -> Answer:
        assert self.documents and found
        return self.documents.answer(found, context.settings, writer.timeline, writer.job)

    def _plan_remotely(self, context: ReplyContext, found: SearchResult | None, writer: ReplyWriter) -> bool:
        """Whether a remote planner has replied."""
        if not self._remote.serves(context.settings):
            return False
        tools = (
            self._tools(context)
            if context.past.calls_in_a_row < MOST_CALLS_IN_A_ROW or context.question
            else []
        )
        if (calls := self._remote.reply(context, tools, found.sources if found else (), writer)) is None:
            return False
        named = {tool.name: tool for tool in tools}
        for call in (call for call in calls if call.name in named):
            tool = named[call.name]
            self._tool_calls.make(tool, dict(call.arguments), context, writer)
            if tool.function or tool.needs_a_yes(context.settings.call):
                break  # The planner is asked again once this one is settled.
        return True


def _only_waits(context: ReplyContext) -> bool:
    """Whether the caller's words add nothing to their waiting for a result."""
    return not context.past.last.pending and (
        intents.agrees(context.question) or intents.asks_to_repeat(context.question)
    )


def _is_mere_courtesy(words: str) -> bool:
    return intents.is_courtesy(words) and not intents.asks_something(words)


def _verdict_on(answer: Answer, words: str, has_tools: bool) -> Verdict | None:
    if intents.asks_something(words):
        return Verdict.UNANSWERED if answer.declined else None
    # "I lost my key card" leads up to something, and with tools so may any statement.
    return None if has_tools or intents.is_personal(words) else Verdict.ON_TOPIC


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
