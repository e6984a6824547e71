"""The tools of an MCP server in the operator's configuration, through the official client."""

import asyncio
import os
import threading
import weakref
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from halfbeat.errors import SettingError
from halfbeat.settings.tools import McpServer
from halfbeat.tools.failures import OutcomeUnknownError, ToolFailedError, ToolRefusedError
from halfbeat.tools.tool import AgentTool

Result = TypeVar("Result")
START_SECONDS, MOST_PAGES = 60, 50


def mcp_tools(server: McpServer) -> list[AgentTool]:
    connection = McpConnection(server)
    try:
        listed = connection.tools()
    except Exception as error:
        raise SettingError(
            f"Cannot use the MCP server {server.label}: {_cause(error)}. Check its [[mcp]] table."
        ) from error
    names = [tool.name for tool in listed]
    if unknown := {*(server.tools or ()), *server.read_only}.difference(names):
        raise SettingError(
            f"The MCP server {server.label} has no tool {min(unknown)}. Use one of: {', '.join(names)}."
        )
    return [
        AgentTool(
            tool.name,
            " ".join((tool.description or "").strip().partition("\n\n")[0].split()),
            tool.input_schema,
            not (tool.name in server.read_only or (tool.annotations and tool.annotations.read_only_hint)),
            partial(connection.call, tool.name),
            server.timeout_s + 1,  # The connection's own limit comes first, and cancels the request.
        )
        for tool in listed
        if server.tools is None or tool.name in server.tools
    ]


class McpConnection:
    """It has an event loop of its own, and ends with the last tool that uses it."""

    def __init__(self, server: McpServer) -> None:
        self._server, self._session, self._loop = server, _McpSession(server), asyncio.new_event_loop()
        stop = asyncio.Event()
        threading.Thread(target=_run_until, args=(stop, self._loop), name="halfbeat-mcp", daemon=True).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, stop.set)

    def tools(self) -> list[types.Tool]:
        return self._run(self._session.tools())

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        result = self._run(self._session.call(name, dict(arguments)))
        text = "\n".join(each.text for each in result.content if isinstance(each, types.TextContent))
        if result.is_error:
            # The Python SDK's servers put this before a tool's own words.
            reason = text.removeprefix(f"Error executing tool {name}").removeprefix(": ")
            raise ToolRefusedError(reason) if self._server.speak_errors and reason else ToolFailedError(text)
        match result.structured_content:
            case None:
                return text
            case {"result": value, **others} if not others:  # They wrap whatever is no object.
                return value
        return result.structured_content

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


def _run_until(stop: asyncio.Event, loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:  # At its end it cancels what is left.
        runner.run(stop.wait())


class _McpSession:
    def __init__(self, server: McpServer) -> None:
        self._server, self._headers = server, server.headers()
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._lock = asyncio.Lock()

    async def tools(self) -> list[types.Tool]:
        async with asyncio.timeout(START_SECONDS):
            client, tools, cursor = await self._connected(), [], None
            for _ in range(MOST_PAGES):
                tools += (page := await client.list_tools(cursor=cursor)).tools
                if not (cursor := page.next_cursor):
                    break
        return tools

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        client = None
        try:
            async with asyncio.timeout(self._server.timeout_s):
                return await (client := await self._connected()).call_tool(name, arguments)
        except Exception as error:
            raise (OutcomeUnknownError if client else ToolFailedError)(_cause(error)) from error

    async def _connected(self) -> Client:
        """A call is never sent twice, so a lost connection has to be found before it."""
        async with self._lock:
            if client := self._client:
                try:
                    async with asyncio.timeout(self._server.timeout_s / 2):
                        await client.list_tools(cache_mode="bypass")
                    return client
                except Exception:
                    self._client = None
            if self._holder:
                self._holder.cancel()
            opened: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
            self._holder = asyncio.create_task(self._hold(opened))
            self._client = await opened
            return self._client

    async def _hold(self, opened: asyncio.Future[Client]) -> None:
        """The client has to be entered and left by one task."""
        try:
            async with self._opened() as client:
                opened.set_result(client)
                await asyncio.Event().wait()
        except Exception as error:
            if not opened.done():
                opened.set_exception(error)

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[Client]:
        server = self._server
        if server.url:
            async with (
                httpx2.AsyncClient(headers=self._headers, timeout=None) as http,
                Client(streamable_http_client(server.url, http_client=http)) as client,
            ):
                yield client
        else:
            command, *arguments = server.command
            variables = {name: os.environ[name] for name in server.env if name in os.environ}
            process = StdioServerParameters(command=command, args=arguments, env=variables, cwd=server.folder)
            async with Client(process) as client:
                yield client


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return "no answer came in time" if isinstance(error, TimeoutError) else str(error) or repr(error)
