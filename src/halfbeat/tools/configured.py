"""Every tool that halfbeat runs itself: the program's functions, and those that the settings name."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from halfbeat.errors import SettingError
from halfbeat.settings import Settings
from halfbeat.settings.tools import FIELD
from halfbeat.skeleton.tools import shortfalls
from halfbeat.tools.tool import AgentTool

log = logging.getLogger(__name__)


def agent_tools(functions: Iterable[Callable[..., Any]], settings: Settings) -> list[AgentTool]:
    tools = list(map(AgentTool.of, functions))
    if settings.webhooks:  # Their libraries are slow to import.
        from halfbeat.tools.webhooks import webhook_tool

        tools += map(webhook_tool, settings.webhooks)
    if settings.mcp:
        from halfbeat.tools.mcp_servers import mcp_tools

        tools += (tool for server in settings.mcp for tool in mcp_tools(server))
    for name, count in Counter(tool.name for tool in tools).items():
        if count > 1:
            raise SettingError(f"Two tools have the same name, {name}. Rename one.")
    for tool in tools:
        own, names = settings.wording_of(tool.name), tool.parameters.get("properties", {})
        asked = (path.partition(".")[0] for path in own.questions)
        if unknown := {*asked, *FIELD.findall(own.read_back or "")}.difference(names):
            raise SettingError(
                f"The wording of {tool.name} names {min(unknown)}. Use one of: {', '.join(names)}."
            )
    if warning := shortfalls(tools):
        log.warning("%s", warning)
    return tools
