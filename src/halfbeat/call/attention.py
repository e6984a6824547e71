"""What the caller's sounds mean for the agent's replies: nothing, a pause, an interruption or a question."""

from collections.abc import Callable

from rapidfuzz import fuzz

from halfbeat.call.announcer import Announcer
from halfbeat.call.events import Event
from halfbeat.call.reply_queue import ReplyQueue, ReplyRequest, Room
from halfbeat.dialogue import intents
from halfbeat.dialogue.state import History, HistoryItem
from halfbeat.dialogue.turn_taking import Verdict, silence_needed_ms
from halfbeat.models.interface import Message
from halfbeat.runtime.scheduler import pressure
from halfbeat.runtime.timeline import Timeline
from halfbeat.settings import Turns
from halfbeat.speech.audio import Samples
from halfbeat.speech.reading import spoken
from halfbeat.values.text import plain_words

LEAST_ECHO_WORDS, LEAST_ECHO_LIKENESS = 3, 90


class Attention:
    """The listener's `Audience`."""

    def __init__(
        self, replies: ReplyQueue, announcer: Announcer, history: History, room: Room, has_tools: bool
    ) -> None:
        self._replies, self._announcer, self._history, self._room = replies, announcer, history, room
        self._has_tools = has_tools

    @property
    def _turns(self) -> Turns:
        return self._replies.options.settings.turn_detection

    @property
    def has_floor(self) -> bool:
        return self._replies.taken or self._room.transcribing

    def post(self, action: Callable[[], None]) -> None:
        self._room.post(action)

    def report(self, event: Event) -> None:
        self._room.report(event)

    def hold(self, held: bool) -> None:
        self._replies.hold(held and self._turns.interrupt_response)

    def brace(self, braced: bool) -> None:
        if live := self._replies.live:
            live.brace(braced and self._turns.interrupt_response)

    def is_turn(self, text: str, whole: bool, goes_on: bool) -> bool:
        words, live = plain_words(text), self._replies.live
        if self._repeats_the_agent(text):
            return False
        if not self.has_floor:
            return bool(words)
        # A draft of one word may be half of "mm-hm", or a cough.
        sure = whole or " " in words or intents.asks_for_quiet(text)
        return sure and intents.interrupts(text, bool(live and live.awaits_answer), goes_on)

    def silence_needed_ms(self, text: str, longest_pause_ms: int) -> float:
        reply = self._replies.speculation
        needed = silence_needed_ms(text, self._turns, reply.verdict if reply else None, longest_pause_ms)
        if (self._has_tools or self._replies.options.tools) and not (reply and reply.judged):
            return max(needed, silence_needed_ms(text, self._turns, Verdict.CALLED))
        return needed

    def caller_began(self) -> None:
        self._announcer.caller_began()
        if self._turns.interrupt_response:
            self._replies.stop("interrupted")

    def caller_spoke(self, samples: Samples) -> None:
        self._replies.voice.hear(samples)

    def caller_paused(self, text: str, timeline: Timeline) -> None:
        allowed = self._replies.options.settings.latency_optimization.enable_speculative_denoising
        if allowed and self._turns.create_response and not pressure():
            self._replies.speculate(text, timeline)

    def caller_resumed(self) -> None:
        self._replies.drop_speculation()
        self._room.post(self._replies.go_on)
        self._room.post(self._announcer.await_caller)

    def caller_stopped(self, item: str) -> None:
        self._history.add(HistoryItem(item, Message("user", "")))  # Its place, which its words fill later.

    def caller_finished(self, item: str, text: str, timeline: Timeline, detected: bool) -> None:
        self._history.revise(item, text)
        if detected and self._turns.create_response:
            self._replies.want(ReplyRequest(timeline))
        self._replies.go_on()
        self._announcer.await_caller()

    def _repeats_the_agent(self, text: str) -> bool:
        """An echo too changed for the sound to show it still has the agent's words."""
        heard = plain_words(spoken(text))
        if len(heard.split()) < LEAST_ECHO_WORDS:
            return False
        live = self._replies.live
        said = plain_words(spoken((live.notes if live else self._history.past().last).in_full[-1_000:]))
        return len(heard) <= len(said) and fuzz.partial_ratio(heard, said) >= LEAST_ECHO_LIKENESS
