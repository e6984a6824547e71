"""One Twilio call. Its stream ends when a transfer begins, and a new one comes if nobody answers."""

import asyncio
import secrets
from contextlib import suppress

from halfbeat.agent.agent import Agent
from halfbeat.call.conversation import Conversation
from halfbeat.call.events import Event
from halfbeat.dialogue.options import CallOrigin
from halfbeat.speech.codecs import TELEPHONE_RATE
from halfbeat.transports.phone import converse
from halfbeat.transports.twilio import twiml
from halfbeat.transports.twilio.account import TwilioAccount
from halfbeat.transports.twilio.stream import MediaStream

RETURN_SECONDS = 20  # Twilio rings a little longer than it is told to, and then has to bring the caller back.


class TwilioLine:
    """A `PhoneLine`. While a transfer rings it is in `ringing`, under the id that Twilio reports with."""

    rate = TELEPHONE_RATE

    def __init__(
        self, account: TwilioAccount, stream: MediaStream, ringing: dict[str, "TwilioLine"], replica: str = ""
    ) -> None:
        self._account, self._stream, self._ringing, self._replica = account, stream, ringing, replica
        self._parties = twiml.Parties.of(stream.start.custom_parameters)
        self.origin = CallOrigin("twilio", number=self._parties.caller)
        self._is_away = False  # The caller is being put through, or has been.
        self.is_expected_back = False
        self._dial_ended = asyncio.Event()
        self._changed = asyncio.Event()
        self._conversation: Conversation | None = None

    @property
    def idle_seconds(self) -> float:
        return self._conversation.idle_seconds if self._conversation and not self._is_away else 0

    def end_idle(self) -> None:
        if self._conversation:
            self._conversation.hang_up("silence")

    async def run(self, agent: Agent) -> None:
        try:
            await converse(agent, self.origin, self)
            if not (self._is_away or self._stream.over.is_set()):
                await self._account.hang_up(self._stream.start)
        finally:
            self._stream.over.set()

    def follow(self, event: Event, conversation: Conversation) -> None:
        self._stream.follow(event, conversation)

    async def listen(self, conversation: Conversation) -> None:
        self._conversation = conversation
        if "Transfer" in self._stream.start.custom_parameters:  # The replica that it began on is gone.
            conversation.transfer_failed()
        while self._is_away or not self._stream.over.is_set():
            if self._stream.over.is_set():
                await self._changed.wait()
                self._changed.clear()
            else:
                await self._stream.carry(conversation)

    async def played(self) -> None:
        await self._stream.played()

    async def transfer(self, to: str, ring_seconds: float) -> bool:
        if self._stream.over.is_set():  # The caller has left, or has come back to another replica.
            return False
        transfer_id = f"{self._replica}-{secrets.token_hex(16)}".lstrip("-")  # Its reports come back here.
        instructions = twiml.transfer(self._account.settings, self._parties, to, ring_seconds, transfer_id)
        self._ringing[transfer_id], self._is_away, self.is_expected_back = self, True, False
        self._dial_ended.clear()
        try:
            if was_taken := await self._account.redirect(self._stream.start, instructions):
                with suppress(TimeoutError):  # With no word from Twilio, the caller is not coming back here.
                    await asyncio.wait_for(self._dial_ended.wait(), ring_seconds + RETURN_SECONDS)
            if (self.is_expected_back or not was_taken) and not self._dial_ended.is_set():
                self.unanswered()
        finally:
            del self._ringing[transfer_id]
        return self._is_away

    async def resumed(self) -> None:
        """A transfer ends only once the caller is back."""

    def answered(self) -> None:
        self._dial_ended.set()

    def unanswered(self, stream: MediaStream | None = None) -> None:
        """The call goes on over `stream`, or over the one it had. If that has ended, so has the call."""
        if stream:
            self._stream.over.set()
            self._stream = stream
        self._is_away = False
        self._changed.set()
        if not self._stream.over.is_set():
            self._dial_ended.set()
