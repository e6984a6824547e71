"""What has been said and done on a call, kept within bounds however long it lasts."""

import itertools
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Literal

from halfbeat.answers.answerer import earlier_turns
from halfbeat.dialogue import turn_taking
from halfbeat.dialogue.agenda import Agenda
from halfbeat.dialogue.options import SessionOptions
from halfbeat.models.interface import Message, ToolCall, Usage
from halfbeat.models.planner.backend import Chat
from halfbeat.runtime.ids import new_id
from halfbeat.settings import Settings

LONGEST_QUESTION = 2_000
MOST_ITEMS, MOST_CHARACTERS = 400, 200_000
LATEST_ITEMS, EARLIER_TURNS = 6, 2
TURNS_A_RESULT_STANDS = 3
FRONT = "root"  # What the first item comes after.
Closing = Literal["goodbye", "silence", "too_long", "asked", "failed"]


@dataclass(frozen=True)
class ReplyNotes:
    """What later turns need to know of a reply, beyond its words."""

    more: tuple[str, ...] = ()  # The rest of its list, which it has offered.
    answer: str = ""
    in_full: str = ""  # Its words, heard or not.
    agenda: Agenda | None = None  # None: as it was.
    tells: dict[str, str] = field(default_factory=dict)  # By a tool call's id, words that must be heard.
    failed: bool = False
    closing: Closing | None = None
    aside: bool = False  # It answers nothing: a greeting, a prompt, an announcement.
    dropped: bool = False  # It ended for good, so its question does not stand even if nothing was heard.
    false_start: bool = False  # The caller went on just as it began.
    rejected: str = ""  # The reply that the caller's turn called wrong.
    cut_off: bool = False  # By the limit on its tokens.
    usage: Usage | None = None  # As a remote planner reported it.
    planned: tuple[ToolCall, ...] = ()  # A remote planner's calls, with what it wants back with them.


@dataclass(frozen=True)
class HistoryItem:
    id: str
    message: Message
    notes: ReplyNotes = field(default_factory=ReplyNotes)
    heard_by: Callable[[float], str] | None = None  # Its words that have sounded after so many seconds.
    keyed: bool = False  # Its digits came from the keypad.
    confidence: float = 1.0  # Recognition's, in its words.

    @property
    def size(self) -> int:
        return len(self.message.text) + sum(len(str(call.arguments)) for call in self.message.tool_calls)

    def settles(self, said_since: str) -> bool:
        """Whether what the caller said before this has been dealt with."""
        if self.message.role != "assistant" or self.notes.aside:
            return False
        if self.notes.false_start and self.message.text:
            return turn_taking.asks_something(said_since) or turn_taking.asks_for_quiet(said_since)
        if self.notes.false_start:
            is_new = bool(self.notes.answer) and turn_taking.opens_a_question(said_since)
            return is_new or turn_taking.asks_for_quiet(said_since)
        return bool(self.message.text or self.message.tool_calls or self.notes.dropped)


@dataclass(frozen=True)
class DialogueState:
    """History at one moment, with the caller's unanswered words set apart."""

    items: tuple[HistoryItem, ...] = ()
    question: str = ""  # All of them, so that a sentence split by a pause is whole.
    keys: str = ""  # The last of them, if those came from the keypad.
    confidence: float = 1.0  # Recognition's, in the least sure of them.

    @classmethod
    def of(cls, items: Iterable[HistoryItem], more: str = "", confidence: float = 1.0) -> "DialogueState":
        kept, said, keys = list(items), more, ""
        for at in reversed(range(len(kept))):
            item = kept[at]
            if item.settles(said):
                break
            if item.message.role == "user":
                keys = item.message.text if item.keyed and not said else keys
                confidence = min(confidence, item.confidence)
                said = turn_taking.joined(kept.pop(at).message.text, said)
            elif item.notes.false_start:
                del kept[at]
        return cls(tuple(kept), said[-LONGEST_QUESTION:], keys, confidence)

    @property
    def replies(self) -> list[HistoryItem]:
        """Those that answered the caller, newest first."""
        return [item for item in reversed(self.items) if item.settles("?")]

    @property
    def last(self) -> ReplyNotes:
        return next((item.notes for item in self.replies), ReplyNotes())

    @property
    def last_words(self) -> str:
        """The agent's since the caller's previous turn, as far as they were heard."""
        since = itertools.takewhile(lambda item: item.message.role != "user", reversed(self.items))
        return " ".join(
            item.message.text for item in [*since][::-1] if item.message.role == "assistant"
        ).strip()

    @property
    def has_requests(self) -> bool:
        """Whether a tool has been asked for at any time, even if it never ran."""
        return bool(self.calls) or any(each.notes.agenda and each.notes.agenda.tasks for each in self.replies)

    @property
    def previous_turn(self) -> str:
        return next((item.message.text for item in reversed(self.items) if item.message.role == "user"), "")

    @property
    def agenda(self) -> Agenda:
        return next((item.notes.agenda for item in self.replies if item.notes.agenda), Agenda())

    @property
    def latest_result(self) -> tuple[ToolCall | None, str]:
        """With its call, while the caller may still be speaking of it."""
        turns = [at for at, item in enumerate(self.items) if item.message.role == "user"]
        recent = DialogueState(self.items[[0, *turns][-TURNS_A_RESULT_STANDS:][0] :])
        call = next((call for call in reversed(recent.calls) if call.id in recent.results), None)
        return call, recent.results[call.id] if call else ""

    @property
    def earlier(self) -> list[str]:
        """The caller's last turns before these words, oldest first, with the documents' last answer."""
        asked = [each.message.text for each in self.items if each.message.role == "user"][-EARLIER_TURNS:]
        said = next((each.message.text for each in self.replies[:1] if each.notes.answer), "")
        return earlier_turns(asked, said)

    @property
    def calls(self) -> list[ToolCall]:
        return [call for item in self.items for call in item.message.tool_calls]

    @property
    def results(self) -> dict[str, str]:
        messages = (item.message for item in self.items)
        return {message.tool_call_id: message.text for message in messages if message.role == "tool"}

    @property
    def awaited(self) -> list[ToolCall]:
        """The calls that have no result yet, and that the call has not moved on from."""
        results, latest = self.results, DialogueState(self.items[-LATEST_ITEMS:])
        return [call for call in latest.calls if call.id not in results]

    @property
    def calls_in_a_row(self) -> int:
        since_caller = itertools.takewhile(lambda item: item.message.role != "user", reversed(self.items))
        return sum(len(item.message.tool_calls) for item in since_caller)

    @property
    def attempted(self) -> set[str]:
        """The calls whose results a reply has begun to tell."""
        return {call for item in self.items for call in item.notes.tells}

    def after(self, call: ToolCall, result: str) -> "DialogueState":
        """With the question answered by that call."""
        asked = [Message("user", self.question)] if self.question else []
        added = [*asked, Message("assistant", "", (call,)), Message("tool", result, tool_call_id=call.id)]
        return DialogueState((*self.items, *(HistoryItem(new_id("item"), message) for message in added)))

    @property
    def untold(self) -> dict[str, str]:
        """The results that the caller has not heard, by the call's id."""
        untold: dict[str, str] = {}
        for item in self.items:
            message, notes = item.message, item.notes
            if message.role == "tool":
                untold[message.tool_call_id] = message.text
            elif message.role == "assistant" and (message.text or message.tool_calls):
                # A reply that the client put into history has no notes, and came after the results.
                given = not item.heard_by and bool(message.text)
                told = [key for key, words in notes.tells.items() if words in message.text]
                untold = {key: text for key, text in untold.items() if not given and key not in told}
        return untold

    @property
    def messages(self) -> list[Message]:
        """As a chat model takes them: each call has its result, or word that it has none yet, right after."""
        results, messages = self.results, []
        for message in (item.message for item in self.items):
            if message.role != "tool" and (message.text or message.tool_calls):
                messages.append(message)
            for call in message.tool_calls:
                messages.append(Message("tool", results.get(call.id, "No result yet."), tool_call_id=call.id))
        return messages


@dataclass(frozen=True)
class ReplyContext:
    past: DialogueState
    options: SessionOptions
    chat: Chat | None = None  # The call's use of the planner.

    @property
    def question(self) -> str:
        return self.past.question

    @property
    def settings(self) -> Settings:
        return self.options.settings


class History:
    """Each method holds `lock`, so that a call's threads can share it."""

    def __init__(self, lock: AbstractContextManager[object]) -> None:
        self._lock = lock
        self._items: list[HistoryItem] = []

    def past(self, more: str = "", confidence: float = 1.0) -> DialogueState:
        with self._lock:
            return DialogueState.of(self._items, more, confidence)

    def transcript(self) -> list[Message]:
        with self._lock:
            return DialogueState(tuple(self._items)).messages

    def add(self, item: HistoryItem, after: str | None = None, before: str | None = None) -> None:
        """At the end, unless a neighbour is named that history still has."""
        with self._lock:
            ids = [each.id for each in self._items]
            at = ids.index(after) + 1 if after in ids else ids.index(before) if before in ids else len(ids)
            self._items.insert(0 if after == FRONT else at, item)
            if self._is_over(1):
                while len(self._items) > 1 and self._is_over(0.5):  # A cut voids caches, so it is deep.
                    del self._items[0]

    def revise(self, item_id: str, text: str | None = None, notes: ReplyNotes | None = None) -> None:
        """Nothing happens to an item that has gone."""
        with self._lock:
            for at, item in enumerate(self._items):
                if item.id == item_id:
                    message = item.message if text is None else replace(item.message, text=text)
                    self._items[at] = replace(item, message=message, notes=notes or item.notes)

    def transcribed(self, item_id: str, text: str, confidence: float) -> None:
        with self._lock:
            for at, item in enumerate(self._items):
                if item.id == item_id:
                    message = replace(item.message, text=text)
                    self._items[at] = replace(item, message=message, confidence=confidence)

    def cut(self, item_id: str, seconds: float) -> str | None:
        """Keep only the words of a spoken reply that had sounded by then, and return them."""
        with self._lock:
            item = next((item for item in self._items if item.id == item_id), None)
        if not (item and item.heard_by):
            return None
        self.revise(item_id, text := item.heard_by(seconds))
        return text

    def delete(self, item_id: str) -> None:
        with self._lock:
            self._items = [item for item in self._items if item.id != item_id]

    def _is_over(self, share: float) -> bool:
        characters = sum(item.size for item in self._items)
        return len(self._items) > share * MOST_ITEMS or characters > share * MOST_CHARACTERS
