"""What every telephone line does with a call: carry it, put it through when told, and let it end."""

import asyncio
import re
from functools import partial
from typing import Protocol

from halfbeat.agent.agent import Agent
from halfbeat.call.conversation import Conversation
from halfbeat.call.events import CallEnded, Event, HandedOff
from halfbeat.dialogue.options import CallOrigin
from halfbeat.runtime.inbox import on_loop


class PhoneLine(Protocol):
    """Used on the event loop only."""

    @property
    def rate(self) -> int:
        """The rate at which it wants the voice."""

    def follow(self, event: Event, conversation: Conversation) -> None:
        """Play a reply or stop it, and truncate what was not heard."""

    async def listen(self, conversation: Conversation) -> None:
        """Pass on the caller's audio and keys, until they are gone."""

    async def played(self) -> None:
        """Wait until the caller has heard all the audio so far."""

    async def transfer(self, to: str, ring_seconds: float) -> bool:
        """False if nobody answered."""

    async def resumed(self) -> None:
        """Wait until the caller can hear the agent again. An exchange may hold our call for a transfer."""


def caller_number(given: str) -> str:
    """Empty for what is no number, such as "anonymous"."""
    number = re.sub(r"[\s().-]", "", given)
    return number if re.fullmatch(r"\+?[0-9]{2,17}", number) and number.strip("+0") else ""


async def converse(agent: Agent, origin: CallOrigin, line: PhoneLine) -> None:
    """Returns when the caller has gone, or when the agent has ended the call and been heard out."""
    endings, caught_up = asyncio.Queue[HandedOff | CallEnded](), asyncio.Event()

    def follow(event: Event) -> None:
        line.follow(event, conversation)
        if isinstance(event, CallEnded) or (isinstance(event, HandedOff) and event.to):
            endings.put_nowait(event)
        if isinstance(event, CallEnded):
            caught_up.set()

    async def listen() -> None:
        await line.listen(conversation)
        # Closing would drop what still waits its turn: a cut to history, or the reason why the call ended.
        conversation.post(partial(on_loop(asyncio.Event.set), caught_up))
        await caught_up.wait()

    async def see_out() -> None:
        while isinstance(event := await endings.get(), HandedOff):
            await line.played()
            if await _put_through(line, event):
                conversation.hang_up("transferred")
            else:
                await line.resumed()
                conversation.transfer_failed()
        await line.played()

    settings = agent.settings.updated({"generation_params": {"sample_rate": line.rate}})
    with agent.converse(on_loop(follow), settings, origin) as conversation:
        tasks = [asyncio.create_task(work) for work in (listen(), see_out())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)  # The line may have a reply to truncate before the call closes.
        for task in done:
            task.result()


async def _put_through(line: PhoneLine, event: HandedOff) -> bool:
    others = [(each.to, each.ring_seconds) for each in event.fallbacks]
    for to, ring_seconds in [(event.to, event.ring_seconds), *others]:
        if await line.transfer(to, ring_seconds):
            return True
    return False
