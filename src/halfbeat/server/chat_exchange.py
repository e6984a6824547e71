"""One HTTP request to a model: its thread, and its end if the client hangs up."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from halfbeat.runtime.inbox import on_loop
from halfbeat.runtime.scheduler import Cancelled, Job, Priority
from halfbeat.server.admission import Admission
from halfbeat.server.bodies import media_type
from halfbeat.server.failures import failure, failure_of

MOST_UNSENT = 64  # Pieces of a stream. Past this the model waits for its reader.
_STREAM_HEADERS = [(b"content-type", b"text/event-stream; charset=utf-8"), (b"cache-control", b"no-cache")]

# From a body, when it came and its job: one whole response, or the pieces of an event stream.
Work = Callable[[bytes, float, Job], Generator[Response | bytes, None, None]]


class ModelRequest(Response):
    """Runs `work` on a thread. The status waits for its first output, and a hang-up cancels it."""

    def __init__(self, work: Work, threads: ThreadPoolExecutor, admission: Admission) -> None:
        super().__init__()
        self._work, self._threads, self._admission = work, threads, admission
        self._job, self._room = Job(Priority.REQUEST), threading.Semaphore(MOST_UNSENT)
        self._pacer: asyncio.Queue[Response | bytes | None] = asyncio.Queue()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        arrived, request = time.monotonic(), Request(scope, receive)
        if media_type(request) != "application/json":
            refusal = failure(415, "The body must be JSON. Send the header Content-Type: application/json.")
            return await refusal(scope, receive, send)
        body = await request.body()

        async def watch() -> None:
            await receive()  # The body has been read, so this can only be the end of the connection.
            self._job.cancel()

        with self._admission.admit("requests"):
            put = on_loop(self._pacer.put_nowait)
            self._threads.submit(contextvars.copy_context().run, self._run, body, arrived, put)
            watching = asyncio.create_task(watch())
            try:
                item = await self._pacer.get()
                if isinstance(item, Response):
                    await item(scope, receive, send)
                elif item:
                    await self._stream(item, send)
            finally:
                watching.cancel()
                self._job.cancel()
                self._room.release()
        return None

    def _run(self, body: bytes, arrived: float, put: Callable[[Response | bytes | None], None]) -> None:
        try:
            with closing(self._work(body, arrived, self._job)) as items:
                for item in items:
                    self._room.acquire()
                    if self._job.cancelled:
                        break
                    put(item)
        except Cancelled:
            pass
        except Exception as error:
            put(failure_of(error))
        finally:
            put(None)

    async def _stream(self, first: bytes, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        items: list[Response | bytes | None] = [first]
        while True:
            items += [self._pacer.get_nowait() for _ in range(self._pacer.qsize())]
            # Once the status is out, an error can only be an event.
            data = [b"data: %s\n\n" % one.body if isinstance(one, Response) else one for one in items if one]
            await send({"type": "http.response.body", "body": b"".join(data), "more_body": bool(items[-1])})
            if not items[-1]:
                return
            self._room.release(len(items))
            items = [await self._pacer.get()]
