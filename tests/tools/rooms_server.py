"""An MCP server that books rooms: over stdio, or over HTTP if it is given a port."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("rooms", log_level="CRITICAL")


@server.tool()
def book_room(room: Literal["Spoke", "Saddle"], people: int) -> str:
    """Book a meeting room."""
    if people > 20:
        raise ToolError("No room is that big.")
    with Path("booked.jsonl").open("a") as file:
        print(json.dumps([room, people]), file=file)
    return "It is booked."


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def free_rooms() -> list[str]:
    """List the rooms that are free."""
    return ["Spoke", "Saddle"]


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def misbehave(how: Literal["raise", "exit", "hang"]) -> str:
    if how == "exit":
        os._exit(1)
    time.sleep(5 * (how == "hang"))
    raise KeyError("secret")


if sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
