"""Who takes the caller's words: a tool, the documents, a planner, or a set phrase."""

from collections.abc import Container, Iterable, Sequence
from functools import cache, partial

from halfbeat.answers import questions
from halfbeat.answers.answerer import Answer, DocumentAnswers, Found
from halfbeat.answers.follow_ups import standing_alone
from halfbeat.dialogue import intents
from halfbeat.dialogue.local_planner import Planning
from halfbeat.dialogue.options import Cue, Mouth
from halfbeat.dialogue.remote_planner import RemotePlanning
from halfbeat.dialogue.tool_calls import Actions
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.models.catalog import Catalog
from halfbeat.runtime.scheduler import Job
from halfbeat.tools import wording
from halfbeat.tools.tool import AgentTool
from halfbeat.values.text import split_sentences

NOBODY = "Sorry, there is nobody that I can put you through to."
MOST_CALLS_IN_A_ROW = 8
GIST_WORDS = 12


class Brain:
    def __init__(
        self, documents: DocumentAnswers | None, catalog: Catalog, tools: Sequence[AgentTool]
    ) -> None:
        self.documents, self.tools = documents, tools
        self.planning = Planning(catalog, bool(documents))
        self._remote = RemotePlanning(catalog)
        self._actions = Actions(catalog, self._tell)

    def expected_words(self, so_far: str, job: Job) -> list[str]:
        return self.documents.glossary.expected(so_far, job) if self.documents else []

    def think(self, cue: Cue, mouth: Mouth) -> None:
        past = cue.past
        if cue.settings.call.interpret_from:
            mouth.credit(Answer("ears"))
            _say(split_sentences(cue.question), mouth)
        elif not cue.question or (past.untold and _only_waits(cue)):
            (self._tell if past.untold else self._open)(cue, mouth)
        elif intents.asks_for_quiet(cue.question):
            last = past.last  # It all still stands once they are back.
            mouth.note(asked=last.asked, answer=last.answer, in_full=last.in_full, pending=last.pending)
        elif not (past.untold and self._plan_remotely(cue, None, mouth)):
            # A caller who cut a result short has their new words answered first.
            _tell_plainly(cue, past.untold.keys() - past.attempted, mouth)
            if not self._about_the_call(cue, mouth):
                self._answer(cue, mouth)
            _tell_plainly(cue, past.untold.keys() & past.attempted, mouth)

    def _open(self, cue: Cue, mouth: Mouth) -> None:
        if cue.settings.call.greeting and not cue.past.items:
            mouth.say(cue.settings.call.greeting)
        elif not self._plan_remotely(cue, None, mouth):
            self.planning.reply(cue, mouth)

    def _tell(self, cue: Cue, mouth: Mouth) -> None:
        if not self._plan_remotely(cue, None, mouth):
            _tell_plainly(cue, cue.past.untold, mouth)

    def _about_the_call(self, cue: Cue, mouth: Mouth) -> bool:
        call, last, text = cue.settings.call, cue.past.last, cue.question
        if call.handoff and intents.wants_a_person(text):
            mouth.note(closing="asked")
            mouth.say(call.handoff)
        elif last.in_full and intents.asks_to_repeat(text):
            mouth.note(asked=last.asked, answer=last.answer, pending=last.pending)
            _say([] if last.tells.keys() & cue.past.untold.keys() else split_sentences(last.in_full), mouth)
        elif call.hang_up_on_goodbye and intents.says_goodbye(text):
            mouth.note(closing="goodbye")
            mouth.say(call.farewell)
        else:
            return self._actions.resume(cue, self._tools(cue), self._remote.serves(cue.settings), mouth)
        return True

    def _answer(self, cue: Cue, mouth: Mouth) -> None:
        """The likelier of the tools and the documents is tried first, since each try takes a pass."""
        tools, found = self._tools(cue), self._search(cue, mouth)
        read = cache(partial(self._read, cue, found, mouth))

        def from_documents(or_decline: bool = False) -> bool:
            if not (found and (answer := read())) or (answer.declined and not or_decline):
                return False
            mouth.judge(_verdict_on(answer, cue.question, found, bool(tools)))
            _say_answer(answer, found, mouth)
            return True

        if found and not self._is_for_tools(cue, found, tools, mouth.job) and from_documents():
            return
        taken = self._actions.begin(cue, tools, self._remote.serves(cue.settings), mouth)
        if taken or (taken is not None and from_documents()) or self._plan_remotely(cue, found, mouth):
            return
        if taken is None and self._actions.begin(cue, tools, False, mouth):
            return
        if intents.wants_a_person(cue.question):
            mouth.say(NOBODY)
        elif not from_documents(or_decline=True):
            mouth.judge(Verdict.COURTESY if not tools and _is_mere_courtesy(cue.question) else None)
            self.planning.reply(cue, mouth)

    def _tools(self, cue: Cue) -> list[AgentTool]:
        """A Python tool hides a client's of the same name."""
        offered = {tool.name: tool for tool in (*cue.brief.tools, *self.tools)}
        return [] if cue.brief.tool_choice == "none" else list(offered.values())

    def _search(self, cue: Cue, mouth: Mouth) -> Found | None:
        if not (documents := self.documents):
            return None
        last = cue.past.last
        with mouth.timeline.stage("retrieve"):
            question = standing_alone(
                cue.question, last.asked, last.answer, partial(documents.likeness, job=mouth.job)
            )
            return documents.search(question, mouth.job)

    def _is_for_tools(self, cue: Cue, found: Found, tools: Sequence[AgentTool], job: Job) -> bool:
        assert self.documents
        if not tools or cue.brief.tool_choice == "required" or not questions.asks_something(cue.question):
            return bool(tools)
        if questions.asks_how_to(cue.question):
            return False
        likeness = max(self.documents.likeness_to(found, tool.summary, job) for tool in tools)
        return likeness >= found.likeness or questions.asks_for_something(cue.question)

    def _read(self, cue: Cue, found: Found | None, mouth: Mouth) -> Answer | None:
        assert self.documents and found
        return self.documents.answer(found, cue.settings.general_answers, mouth.timeline, mouth.job)

    def _plan_remotely(self, cue: Cue, found: Found | None, mouth: Mouth) -> bool:
        """Whether a remote planner has replied."""
        if not self._remote.serves(cue.settings):
            return False
        tools = self._tools(cue) if cue.past.calls_in_a_row < MOST_CALLS_IN_A_ROW or cue.question else []
        if (calls := self._remote.reply(cue, tools, found.sources if found else (), mouth)) is None:
            return False
        named = {tool.name: tool for tool in tools}
        for call in (call for call in calls if call.name in named):
            tool = named[call.name]
            self._actions.make(tool, dict(call.arguments), cue, mouth)
            if tool.function or tool.needs_a_yes(cue.settings.call):
                break  # The planner is asked again once this one is settled.
        return True


def _only_waits(cue: Cue) -> bool:
    """Whether the caller's words add nothing to their waiting for a result."""
    return not cue.past.last.pending and (
        intents.agrees(cue.question) or intents.asks_to_repeat(cue.question)
    )


def _is_mere_courtesy(words: str) -> bool:
    return intents.is_courtesy(words) and not questions.asks_something(words)


def _verdict_on(answer: Answer, words: str, found: Found, has_tools: bool) -> Verdict | None:
    if questions.asks_something(found.question):
        return Verdict.UNANSWERED if answer.declined else None
    # "I lost my key card" leads up to something, and with tools so may any statement.
    return None if has_tools or questions.is_personal(words) else Verdict.ON_TOPIC


def _say_answer(answer: Answer, found: Found, mouth: Mouth) -> None:
    mouth.note(asked=found.question, answer=answer.answer, failed=answer.declined)
    mouth.credit(answer)
    mouth.say(answer.reply)


def _tell_plainly(cue: Cue, calls: Container[str], mouth: Mouth) -> None:
    for call, result in cue.past.untold.items():
        if call in calls:
            words = " ".join(sentences := wording.told(result)).split()
            # It is not told again to a caller who heard its gist and then moved on.
            gist = words[: min(len(words) // 2 + 1, GIST_WORDS)]
            mouth.note(tells={**mouth.notes.tells, call: " ".join(gist)})
            _say(sentences, mouth)


def _say(clauses: Iterable[str], mouth: Mouth) -> None:
    for clause in clauses:
        mouth.say(clause)
