"""Where a call comes from, and its options, which one reply may override."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from halfbeat.settings import Settings
from halfbeat.settings.transfers import Transfer
from halfbeat.tools.tool import AgentTool
from halfbeat.values.hours import is_within

PUT_THROUGH = "Let me put you through."
PHONE_IDLE_MS, WIDGET_IDLE_MS, SILENCE_PROMPTS = 10_000, 45_000, 2  # A widget's caller may be typing.


@dataclass(frozen=True)
class CallOrigin:
    transport: Literal["library", "realtime", "webrtc", "widget", "sip", "twilio", "microphone"] = "library"
    number: str = ""  # As the network gives it. Anyone can forge it.
    address: str = ""

    @property
    def is_phone(self) -> bool:
        return self.transport in ("sip", "twilio")

    @property
    def is_public(self) -> bool:
        return self.is_phone or self.transport == "widget"

    def with_defaults(self, settings: Settings, has_callback: bool) -> Settings:
        """No client of the operator's is there to greet a stranger, end their call or fetch a person."""
        if not self.is_public:
            return settings
        call, idle_ms = settings.call, PHONE_IDLE_MS if self.is_phone else WIDGET_IDLE_MS
        has_person = has_callback or (self.is_phone and settings.transfers)
        changes = {
            "greeting": call.greeting or settings.phrases.welcome,
            "handoff": (call.handoff or PUT_THROUGH) if has_person else "",
            "hang_up_on_goodbye": call.hang_up_on_goodbye is not False,
            "silence_prompts": SILENCE_PROMPTS if call.silence_prompts is None else call.silence_prompts,
        }
        turns = {"idle_timeout_ms": settings.turn_detection.idle_timeout_ms or idle_ms}
        return settings.updated({"call": changes, "turn_detection": turns})


@dataclass(frozen=True)
class Direction:
    """A client's instructions for one reply."""

    text: str
    binding: bool = True  # False: it may be an ordinary message, and counts only if it quotes words to say.
    apart: bool = False  # The reply is for the client's program, and no part of the conversation.


@dataclass(frozen=True)
class SessionOptions:
    """How to reply, for a whole call or for one reply."""

    settings: Settings
    spoken: bool = True
    tools: tuple[AgentTool, ...] = ()  # The client's.
    tool_choice: Literal["auto", "none", "required"] = "auto"
    max_tokens: int | None = None
    origin: CallOrigin | None = None  # The call sets it. None: a lone question.
    direction: Direction | None = None

    @property
    def transfers(self) -> tuple[Transfer, ...]:
        return self.settings.transfers if self.origin and self.origin.is_phone else ()

    def transfers_at(self, now: datetime) -> list[Transfer]:
        """Those who are in, in the order in which they are rung, and each of them once."""
        present: dict[str, Transfer] = {}
        for each in self.transfers:
            if not each.hours or is_within(each.hours, now):
                present.setdefault(each.to, each)
        return list(present.values())

    @property
    def has_person(self) -> bool:
        """Whether there is anybody to hand the call to now."""
        if self.transfers:
            return bool(self.transfers_at(self.settings.now()))
        return bool(self.settings.call.handoff)

    @property
    def takes_messages(self) -> bool:
        return bool(self.origin) and self.settings.takes_messages
