"""A call's place among those that the server has room for, and for how long nothing has been said in it."""

import time

from halfbeat.call import events

TOOL_SECONDS = 60  # For a client to run its tool, before the wait counts as idle.


class Seat:
    def __init__(self, caller: str) -> None:
        self.caller = caller  # The number or address that it counts against. Empty: none.
        self.given_up = False  # To another caller, while it was idle.
        self._quiet_since: float | None = None
        self._prompting = self._awaits_tool = False

    @property
    def idle_seconds(self) -> float:
        since = self._quiet_since
        return 0 if since is None else time.monotonic() - since

    def start_clock(self) -> None:
        """Until this is called, the seat is never idle."""
        self._quiet_since = time.monotonic()

    def observe(self, event: events.Event) -> None:
        """Words keep a call going, but for the agent's own prompts after a silence. Sound alone does not."""
        match event:
            case events.SilenceNoticed():
                self._prompting = True
            case events.TranscriptRevised(text=text) | events.TranscriptCommitted(text=text) if text:
                self.start_clock()
            case events.ReplyStarted() if not self._prompting:
                self._quiet_since, self._awaits_tool = None, False
            case events.ToolCalled():
                self._awaits_tool = True
            case events.ReplyEnded():
                if self._quiet_since is None or not self._prompting:
                    self._quiet_since = time.monotonic() + TOOL_SECONDS * self._awaits_tool
                self._prompting = False
