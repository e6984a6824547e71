"""OpenAI's chat and Responses routes, Mercury's FIM route and the list of models."""

import copy
import json
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, HTTPException, Response

from halfbeat.deadline import Deadline
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Ability, Backend, Event
from halfbeat.routing.prices import Ledger
from halfbeat.routing.router import Router
from halfbeat.runtime import metrics
from halfbeat.runtime.scheduler import Job
from halfbeat.server.admission import Admission
from halfbeat.server.chat_exchange import ModelRequest
from halfbeat.server.chat_replies import Completion, Json
from halfbeat.server.chat_requests import Body, ChatBody, FieldError, FimBody
from halfbeat.server.responses_replies import ResponseEvents
from halfbeat.server.responses_requests import ResponsesBody, StoredResponses
from halfbeat.skeleton.tools import shortfalls

Outputs = Generator[Response | bytes, None, None]
# A stream's pieces, and then what is sent once the model is free again.
Pieces = Generator[bytes, None, Response | bytes | None]
Write = Callable[[Completion, Iterable[Event]], Pieces]


def chat_routes(catalog: Catalog, admission: Admission) -> APIRouter:
    routes, router = APIRouter(prefix="/v1"), Router(catalog)
    threads, ledger = ThreadPoolExecutor(admission.most["requests"], "chat"), Ledger(catalog.settings)
    started, stored = int(time.time()), StoredResponses()
    # `auto` for a schema that only remote models can take.
    remote = copy.copy(catalog)
    remote.listings = {name: listing for name, listing in catalog.listings.items() if not listing.local}
    remote_router = Router(remote) if remote.listings else None
    takes_tools = any("tools" in listing.abilities for listing in remote.listings.values())

    def entry(name: str) -> Json:
        catalog.require(name, router.name)
        listings = [one for one in catalog.listings.values() if name in (one.name, router.name)]
        abilities = {ability for one in listings for ability in one.abilities}
        windows = [one.window for one in listings]
        endpoints = ["chat.completions", "fim.completions"] if "infill" in abilities else ["chat.completions"]
        return {
            "id": name,
            "object": "model",
            "created": started,
            "owned_by": "halfbeat" if any(one.local for one in listings) else "remote",
            "name": name,
            "context_length": max(filter(None, windows)) if all(windows) else None,
            "input_modalities": ["text"],
            "output_modalities": ["text"],
            "supported_endpoints": endpoints,
            "supported_features": sorted(abilities),
        }

    def entries(ability: Ability = "answer") -> Json:
        models = map(entry, [router.name, *catalog.listings])
        return {"object": "list", "data": [one for one in models if ability in one["supported_features"]]}

    def complete(body: Body, write: Write, arrived: float, job: Job) -> Outputs:
        model = entry(body.model)
        if isinstance(body, FimBody) and "infill" not in model["supported_features"]:
            able = ", ".join(one["id"] for one in entries("infill")["data"])
            raise FieldError("model", f"{body.model} fills no gaps. Use one of: {able}.")
        local = model["owned_by"] == "halfbeat"
        request, obstacle = body.request(local)
        deadline = Deadline(arrived + body.deadline_ms / 1000) if body.deadline_ms else Deadline()
        request = replace(request, deadline=deadline, job=job)
        backend: Backend
        note = shortfalls(request.tools) if local else ""
        needs_remote = local and (obstacle or note)
        if (
            needs_remote
            and body.model == router.name
            and remote_router
            and (takes_tools or not request.tools)
        ):
            backend, note = remote_router, ""
        elif obstacle and local:
            raise obstacle
        else:
            usable = tuple(tool for tool in request.tools if not local or tool.fillable)
            backend, request = router.backend(body.model), replace(request, tools=usable)
        completion = Completion(body, request, note)
        may_be_remote = body.model == router.name and remote_router is not None
        with admission.admit("local_requests") if local and not may_be_remote else nullcontext():
            last = yield from write(completion, backend.stream(request))
        ms = (time.monotonic() - arrived) * 1000
        try:
            if last:
                yield last
        finally:  # Afterwards, since the first price is slow to look up.
            metrics.ANSWERS.labels(body.model, completion.done.model).inc()
            ledger.spent(completion.done, ms)

    def as_chat(kind: type[Body], given: bytes, arrived: float, job: Job) -> Outputs:
        body = kind.model_validate_json(given)

        def write(completion: Completion, events: Iterable[Event]) -> Pieces:
            if not body.stream:
                return _whole(completion.whole(events))
            for chunk in completion.chunks(events):
                yield f"data: {json.dumps(chunk)}\n\n".encode()
            return b"data: [DONE]\n\n"

        return complete(body, write, arrived, job)

    def as_response(given: bytes, arrived: float, job: Job) -> Outputs:
        body = ResponsesBody.model_validate_json(given)
        items = body.conversation(stored)
        response = ResponseEvents(body, items, stored)

        def write(completion: Completion, events: Iterable[Event]) -> Pieces:
            if not body.stream:
                return _whole(response.whole(completion.chunks(events)))
            yield from response.stream(completion.chunks(events))
            return None

        return complete(body.chat(items, catalog.listings), write, arrived, job)

    @routes.post("/chat/completions")
    async def chat() -> Response:
        return ModelRequest(partial(as_chat, ChatBody), threads, admission)

    @routes.post("/fim/completions")
    async def fim() -> Response:
        return ModelRequest(partial(as_chat, FimBody), threads, admission)

    @routes.post("/responses")
    async def responses() -> Response:
        return ModelRequest(as_response, threads, admission)

    @routes.api_route("/responses/{rest:path}", methods=["GET", "POST", "DELETE"], include_in_schema=False)
    async def other_responses_routes(rest: str) -> Response:
        raise HTTPException(404, f"/v1/responses/{rest:.80} is not supported. Only POST /v1/responses is.")

    @routes.get("/models")
    @routes.get("/chat/completions/models")
    async def models() -> Json:
        return entries()

    @routes.get("/fim/completions/models")
    async def fim_models() -> Json:
        return entries("infill")

    @routes.get("/models/{name:path}")
    async def model(name: str) -> Json:
        return entry(name)

    return routes


def _whole(reply: Json) -> Response:
    return Response(json.dumps(reply), media_type="application/json")
