"""The options of a call, which one reply may override."""

from dataclasses import dataclass
from typing import Literal

from halfbeat.settings import Settings
from halfbeat.tools.tool import AgentTool


@dataclass(frozen=True)
class SessionOptions:
    """How to reply, for a whole call or for one reply."""

    settings: Settings
    spoken: bool = True
    tools: tuple[AgentTool, ...] = ()  # The client's.
    tool_choice: Literal["auto", "none", "required"] = "auto"
    max_tokens: int | None = None
