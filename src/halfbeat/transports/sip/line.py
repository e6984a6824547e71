"""An answered SIP call, as the line that a conversation runs over."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable

from halfbeat.call.conversation import Conversation
from halfbeat.call.events import Event, Parting, ReplyAudio
from halfbeat.settings.sip import Sip
from halfbeat.transports.reply_player import ReplyPlayer
from halfbeat.transports.sip.media import PACKET_SECONDS, RtpStream
from halfbeat.transports.sip.receiver import RtpReceiver

log = logging.getLogger(__name__)
LINGER_SECONDS = 0.3  # For the last words to leave the caller's jitter buffer.
WATCH_SECONDS = 0.5


async def happens(event: asyncio.Event, within: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(within):
            await event.wait()
    return event.is_set()


class SipLine:
    """`refer` asks the other side to call someone, and says whether it has agreed to.

    `parting` is why the call ended, where that was neither party's doing.
    """

    def __init__(
        self,
        stream: RtpStream,
        settings: Sip,
        over: asyncio.Event,
        refer: Callable[[str], Awaitable[bool]],
    ) -> None:
        self._stream, self._settings, self._over, self._refer = stream, settings, over, refer
        self.rate = stream.codec.rate
        self.parting: Parting | None = None
        self._player = ReplyPlayer(self.rate, self._truncate)
        self._conversation: Conversation | None = None
        self._on_hold, self._directions = False, (True, True)
        self._counted_from = time.monotonic()  # The timeout starts anew after a hold or a transfer.
        self._outcome = asyncio.Event()
        self._transferring = self._transferred = False

    @property
    def idle_seconds(self) -> float:
        """A hold is idle, unless a transfer is ringing."""
        if self._on_hold and not self._transferring:
            return time.monotonic() - self._counted_from
        return self._conversation.idle_seconds if self._conversation else 0

    def follow(self, event: Event, conversation: Conversation) -> None:
        self._conversation = conversation
        self._player.follow(event, time.monotonic())
        if self._on_hold and isinstance(event, ReplyAudio):
            self._player.clear(time.monotonic())

    async def listen(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.renegotiated()
        receiver = RtpReceiver(conversation.hear, conversation.press, time.monotonic())
        carrying = asyncio.create_task(self._stream.run(receiver, self._player, self.rate))
        try:
            while not await happens(self._over, WATCH_SECONDS) and not self._has_timed_out():
                if carrying.done():
                    carrying.result()
        finally:
            carrying.cancel()
            self._player.clear(time.monotonic())
        # Many exchanges end our call as soon as they take the transfer on.
        if self._transferred or (self._transferring and not self._outcome.is_set()):
            self.parting = "transferred"
        if self.parting:
            conversation.hang_up(self.parting)

    async def played(self) -> None:
        while self._player.seconds:
            await asyncio.sleep(PACKET_SECONDS)
        await asyncio.sleep(0 if self._transferred else LINGER_SECONDS)

    async def transfer(self, to: str, ring_seconds: float) -> bool:
        if self._over.is_set():
            return self._transferred
        self._transferring = True
        self._outcome.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(ring_seconds):
                if await self._refer(to):
                    await self._outcome.wait()
        self._transferring, self._counted_from = False, time.monotonic()
        return self._transferred

    async def resumed(self) -> None:
        while self._on_hold:
            await asyncio.sleep(PACKET_SECONDS)

    def transfer_ended(self, answered: bool) -> None:
        """A REFER cannot be called off, so someone may yet answer after the agent has given up."""
        self._outcome.set()
        if answered:
            self._transferred = True
            self._over.set()

    def press(self, key: str) -> None:
        if self._conversation:
            self._conversation.press(key)

    def renegotiated(self) -> None:
        if not (self._conversation and (terms := self._stream.terms)):
            return
        if (directions := (terms.caller_sends, terms.caller_listens)) != self._directions:
            self._directions, self._counted_from = directions, time.monotonic()
        if self._on_hold == terms.caller_listens:
            self._on_hold = not terms.caller_listens
            self._player.clear(time.monotonic())
            self._conversation.hold(self._on_hold)

    def _has_timed_out(self) -> bool:
        now, settings = time.monotonic(), self._settings
        if self._transferring or not all(self._directions):  # No audio is due, and the call counts as idle.
            return False
        if vanished := now - max(self._stream.heard_at, self._counted_from) > settings.timeout_seconds:
            log.warning(
                "A SIP call was ended after %g s with no audio from the caller. If every call ends so, "
                "check sip.public_address and that sip.rtp_ports are open.",
                settings.timeout_seconds,
            )
        return vanished

    def _truncate(self, item: str, played_ms: int) -> None:
        if self._conversation:
            self._conversation.truncate(item, played_ms / 1000)
