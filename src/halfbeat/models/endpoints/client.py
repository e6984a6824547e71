"""Requests to an endpoint that end on the clock, whatever the other side sends or holds back.

A read timeout starts again with every byte, and a blocked thread cannot be interrupted. So the exchange runs
as a task on one shared event loop, and the caller waits on a queue and cancels the task when time is up.
"""

import asyncio
import json
import os
import queue
import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from halfbeat.deadline import Deadline
from halfbeat.errors import EndpointError
from halfbeat.runtime.scheduler import Cancelled, Job
from halfbeat.settings import Endpoint

if TYPE_CHECKING:
    import httpx2
    import openai

Json = dict[str, Any]
CANCEL_CHECK_S = 0.02
DRAIN_S = 1.0  # For a response to end after its last event, so that its connection can be used again.
SHORTEST_SECRET = 8  # A shorter key is a placeholder, like "ollama", and may be an ordinary word.
OWN_HEADERS = {"accept", "content-type", "user-agent", "authorization"}

_starting = threading.Lock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}  # By process, since a fork inherits no thread.


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            _loops[os.getpid()] = loop = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="endpoints", daemon=True).start()
        return _loops[os.getpid()]


class Refusal(EndpointError):
    """An error as the endpoint worded it. `param` and `code` are OpenAI's fields, or empty."""

    param = code = said = ""


class Unreachable(EndpointError):
    """No connection could be made or kept."""


class EndpointClient:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self._name, self._endpoint = name, endpoint
        self._client: openai.AsyncOpenAI | None = None
        self._omitted: dict[str, Any] = {}
        self._preparing = threading.Lock()

    def prepare(self) -> "openai.AsyncOpenAI":
        """Load the client library, which is slow enough to be kept off a request's clock. Sends nothing."""
        with self._preparing:
            if not self._client:
                import anyio
                import openai

                # Its networking would otherwise be imported during the first request.
                asyncio.run_coroutine_threadsafe(anyio.sleep(0), _loop()).result()
                self._client = openai.AsyncOpenAI(
                    base_url=self._endpoint.base_url,
                    api_key="unused",
                    max_retries=0,
                    timeout=None,
                    http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False, timeout=None),
                )
                # The library adds headers from OPENAI_* variables, which are not meant for this endpoint.
                names = self._client.default_headers
                self._omitted = {name: openai.omit for name in names if name.lower() not in OWN_HEADERS}
            return self._client

    def post(self, path: str, body: Json, deadline: Deadline, job: Job) -> Generator[Json, None, None]:
        """Each event of a streamed reply, or the one object of a whole reply. Closing it hangs up."""
        self.prepare()
        patience = Deadline.after(self._endpoint.timeout_s * 1000)
        inbox: queue.SimpleQueue[Json | Exception | None] = queue.SimpleQueue()

        def check() -> None:
            if job.cancelled:
                raise Cancelled
            deadline.check(self._name)
            if not patience.ms_left:
                problem = f"{self._name} did not finish in {self._endpoint.timeout_s:g} s."
                raise EndpointError(f"{problem} Raise its timeout_s.", 504)

        check()
        exchange = self._exchange(path, body, self._key(), inbox.put)
        task = asyncio.run_coroutine_threadsafe(exchange, _loop())
        try:
            while True:
                try:
                    item = inbox.get(timeout=min(deadline.ms_left / 1000, CANCEL_CHECK_S))
                except queue.Empty:
                    check()
                    continue
                if item is None:
                    return
                check()
                if isinstance(item, Exception):
                    raise item
                yield item
        except BaseException:
            task.cancel()
            raise

    def _key(self) -> str:
        if not (variable := self._endpoint.api_key_env):
            return ""
        key = os.environ.get(variable, "").strip()
        if key and key.isascii() and key.isprintable():
            return key
        # Some keys would pass for a variable's name, if pasted in its place.
        shown = variable if variable.isupper() else "the variable that its api_key_env names"
        raise EndpointError(f"{self._name} has no usable key. Set {shown} to the key alone.", 401)

    async def _exchange(
        self, path: str, body: Json, key: str, put: Callable[[Json | Exception | None], None]
    ) -> None:
        import httpx2
        import openai

        def hidden(text: str) -> str:
            if len(key) >= SHORTEST_SECRET:
                for spelling in (key, json.dumps(key)[1:-1].replace("/", "\\/")):
                    text = text.replace(spelling, "[key]")
            return text

        # Errors are made anew, with no cause attached: the library's own hold the request and its key.
        headers = self._omitted | {"Authorization": f"Bearer {key}" if key else openai.omit}
        try:
            response = await self.prepare().post(
                path, body=body, cast_to=httpx2.Response, options={"headers": headers}, stream=True
            )
            try:
                await self._read(response, hidden, put)
            finally:
                await response.aclose()
        except Refusal as refusal:
            put(refusal)
        except openai.APIStatusError as error:
            put(self._refusal(hidden(error.response.text), error.status_code, error.response.headers))
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            cause = hidden(str(error.__cause__ or error)).rstrip(".") or "the connection broke"
            address = self._endpoint.base_url
            put(Unreachable(f"{self._name} failed at {address}: {cause:.200}. Check that it is running."))
        except Exception as error:
            remedy = "Check that its base_url is that of an OpenAI-compatible API."
            put(EndpointError(f"The exchange with {self._name} failed: {hidden(str(error)):.200}. {remedy}"))

    async def _read(
        self, response: "httpx2.Response", hidden: Callable[[str], str], put: Callable[[Json | None], None]
    ) -> None:
        def deliver(text: str) -> None:
            payload = json.loads(text := hidden(text))
            if not isinstance(payload, dict) or payload.get("error"):
                raise self._refusal(text, None, {})
            put(payload)

        if "event-stream" not in response.headers.get("content-type", ""):
            deliver((await response.aread()).decode(errors="replace"))
            return put(None)
        # Lines are split as bytes: text would also be split at the line separators inside a JSON string.
        pieces, rest = response.aiter_bytes(), b""
        async for piece in pieces:
            *lines, rest = (rest + piece).split(b"\n")
            for line in lines:
                field, _, value = line.decode(errors="replace").partition(":")
                if field == "error":  # llama.cpp's, in older builds.
                    raise self._refusal(hidden(value), None, {})
                if value.strip() == "[DONE]":
                    put({"done": True})
                    put(None)
                    with suppress(Exception):
                        async with asyncio.timeout(DRAIN_S):
                            async for _piece in pieces:
                                pass
                    return None
                if field == "data" and value.strip():
                    deliver(value)
        return put(None)

    def _refusal(self, text: str, status: int | None, headers: Mapping[str, str]) -> Refusal:
        error: Any = text
        with suppress(ValueError, AttributeError):
            error = json.loads(text)
            if isinstance(error, list) and error and error[0].get("error"):  # As Gemini sends it.
                error = error[0]
            error = error.get("error") or error
        fields = error if isinstance(error, dict) else {}
        said = fields.get("message") or fields.get("detail") or error
        if isinstance(said, dict):  # Mistral's holds the list below.
            said = said.get("detail") or said
        if isinstance(said, list):  # Validation problems, as pydantic lists them.
            said = "; ".join(
                f"{'.'.join(map(str, one.get('loc', ())))}: {one.get('msg')}"
                if isinstance(one, dict) and "msg" in one
                else str(one)
                for one in said
            )
        said = " ".join(str(said).split())[:500]
        if status == 401:  # These often quote part of the key.
            said = "the key was not accepted. Check the variable that its api_key_env names."
        refusal = Refusal(
            f"{self._name} answered {status or 'with an error'}: {said}", status, _wait(headers)
        )
        refusal.said, refusal.param = said, str(fields.get("param") or "")
        refusal.code = f"{fields.get('code') or ''} {fields.get('type') or fields.get('status') or ''}"
        return refusal


def _wait(headers: Mapping[str, str]) -> float | None:
    """Retry-After in seconds, from any of its three spellings."""
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0),
    )
    for reading in readings:
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := reading()) < float("inf"):
                return seconds
    return None
