"""What the agent says unasked: a greeting, a prompt after silence, word of a wait, and a parting."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from halfbeat.call.events import Ending, Event, HandedOff, Parting, SilenceNoticed
from halfbeat.call.listener import Listener
from halfbeat.call.reply_queue import ReplyQueue, ReplyRequest
from halfbeat.dialogue.messages import offer_message
from halfbeat.dialogue.state import Closing, History, ReplyNotes
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.runtime.inbox import Inbox
from halfbeat.runtime.scheduler import start_thread
from halfbeat.settings import Calls

log = logging.getLogger(__name__)

GREETING_SECONDS = 0.3  # Time for a client to set its session up.
FAREWELL_SECONDS = 5
MOST_FAILURES = 2
TOOL_SECONDS = 60  # For a client to run its tool, before the wait counts as idle.


class Announcer:
    """Used from the call's thread."""

    def __init__(
        self,
        listener: Listener,
        replies: ReplyQueue,
        history: History,
        inbox: Inbox,
        report: Callable[[Event], None],
        hang_up: Callable[[Parting], None],
        on_handoff: Callable[[HandedOff], object] | None,
    ) -> None:
        self._listener, self._replies, self._history, self._inbox = listener, replies, history, inbox
        self._report, self._hang_up, self._on_handoff = report, hang_up, on_handoff
        self._failures = self._prompts = 0
        self._begun = self.transferring = self.on_hold = False
        self._last_words = time.monotonic()

    @property
    def _call(self) -> Calls:
        return self._replies.options.settings.call

    @property
    def _is_quiet(self) -> bool:
        is_heard = self._listener.caller_speaking or self._listener.transcribing
        return not (self._replies.busy or is_heard or self.transferring or self.on_hold)

    @property
    def idle_seconds(self) -> float:
        """Safe from any thread. Prompting a silent caller keeps no call from being idle."""
        return time.monotonic() - self._last_words if self._is_quiet or self._prompts else 0

    def words_said(self) -> None:
        self._last_words = time.monotonic() + TOOL_SECONDS * bool(self._history.past().awaited)

    def open(self) -> None:
        """The call's length is fixed now, so that no client can extend it."""
        self._inbox.later("length", self._call.longest_minutes * 60, self._run_out)
        self.configured()

    def configured(self) -> None:
        self._inbox.later("greeting", GREETING_SECONDS, self._greet)
        self.await_caller()

    def caller_began(self) -> None:
        self._prompts, self._begun = 0, True

    def await_caller(self) -> None:
        if timeout_ms := self._replies.options.settings.turn_detection.idle_timeout_ms:
            self._inbox.later("silence", timeout_ms / 1000, partial(self._prompt, self._listener.heard_ms))
        else:
            self._inbox.forget("silence")

    def reply_ended(self, notes: ReplyNotes, ending: Ending) -> None:
        if not (notes.aside and self._begun):
            self.words_said()
        self._begun = True
        self.await_caller()
        if notes.closing in ("asked", "failed"):
            if ending != "interrupted" or not notes.false_start:
                self._hand_off(HandedOff(notes.closing, self._history.transcript()))
        elif notes.closing and ending == "completed":
            self._hang_up(notes.closing)
        elif not notes.aside and ending in ("completed", "failed"):
            self._failures, self._prompts = self._failures + 1 if notes.failed else 0, 0
            if self._failures >= MOST_FAILURES and self._replies.options.has_person:
                self._say(self._call.handoff, "failed")
            self._inbox.later("wait", self._call.announce_after_ms / 1000, self._announce)

    def transfer_failed(self) -> None:
        options = self._replies.options

        def apology(writer: ReplyWriter) -> None:
            writer.note(agenda=self._history.past().agenda)
            writer.say(options.settings.phrases.no_answer)
            offer_message(options, writer)
            if not writer.notes.in_full.endswith("?"):
                writer.say(options.settings.phrases.acknowledges)

        self.transferring = False
        self._replies.add(ReplyRequest(aside=apology))

    def _greet(self) -> None:
        if self._call.greeting and self._is_quiet and not self._begun:
            self._say(self._call.greeting)

    def _announce(self) -> None:
        if self._call.announcement and self._is_quiet and self._history.past().awaited:
            self._say(self._call.announcement)

    def _prompt(self, since_ms: int) -> None:
        if not self._is_quiet or self._history.past().awaited:
            return
        self._report(SilenceNoticed(since_ms, self._listener.heard_ms))
        self._prompts += 1
        if self._call.silence_prompts is not None and self._prompts > self._call.silence_prompts:
            self._say(self._call.farewell, "silence")
        elif self._call.silence_prompt:
            self._say(self._call.silence_prompt)
        else:
            self.await_caller()

    def _run_out(self) -> None:
        self._replies.clear()
        self._say(self._call.farewell, "too_long")
        self._inbox.later("length", FAREWELL_SECONDS, partial(self._hang_up, "too_long"))

    def _say(self, words: str, closing: Closing | None = None) -> None:
        def aside(writer: ReplyWriter) -> None:
            writer.note(aside=True, closing=closing)
            if words:
                writer.say(words)

        self._replies.add(ReplyRequest(aside=aside))

    def _hand_off(self, event: HandedOff) -> None:
        self._failures, options = 0, self._replies.options
        if transfers := options.transfers_at(options.settings.now()):
            first, *others = transfers
            event = replace(event, to=first.to, ring_seconds=first.ring_seconds, fallbacks=tuple(others))
            self.transferring = True
            self._listener.clear()
        elif options.transfers:  # The operator's own reply has promised one, out of hours.
            self.transfer_failed()
        self._report(event)
        if callback := self._on_handoff:
            start_thread("handoff", partial(_call_back, callback, event))


def _call_back(callback: Callable[[HandedOff], object], event: HandedOff) -> None:
    try:
        callback(event)
    except Exception:
        log.exception("The hand-off callback failed")
