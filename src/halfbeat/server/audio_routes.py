"""OpenAI's speech and transcription routes. Its own model and voice names get our defaults."""

import base64
import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from halfbeat.agent.agent import Agent
from halfbeat.errors import InputError
from halfbeat.runtime.scheduler import Job, Priority
from halfbeat.server.admission import Admission
from halfbeat.settings import PROTOCOL_RATE
from halfbeat.speech.audio import FORMATS, decode_audio
from halfbeat.speech.hearing.recordings import heard_segments, text_of
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.speech.synthesis.voice import SHIPPED_VOICES


class SpeechRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    input: str = Field(max_length=4_096)
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = "mp3"
    stream_format: Literal["audio", "sse"] = "audio"
    speed: float | None = None
    generation_params: dict[str, Any] = {}
    latency_optimization: dict[str, Any] = {}
    model: Any = None
    voice: Any = None
    instructions: Any = None


def _server_sent(events: Iterable[dict[str, Any]]) -> StreamingResponse:
    lines = (f"data: {json.dumps(event)}\n\n" for event in events)
    return StreamingResponse(lines, media_type="text/event-stream")


def _audio_events(pieces: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for piece in pieces:
        yield {"type": "speech.audio.delta", "audio": base64.b64encode(piece).decode()}
    yield {"type": "speech.audio.done", "usage": {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}}


def audio_routes(agent: Agent, admission: Admission) -> APIRouter:
    router = APIRouter(prefix="/v1/audio")

    @router.post("/speech", dependencies=[Depends(admission.for_route("speech_streams"))])
    def speech(request: SpeechRequest) -> Response:
        # Raw PCM has no header, so it keeps the protocol's rate unless the request itself names another.
        basics: dict[str, Any] = {} if request.speed is None else {"speed": request.speed}
        if request.response_format == "pcm" or not agent.settings.generation_params.sample_rate:
            basics["sample_rate"] = PROTOCOL_RATE
        settings = agent.settings.updated({"generation_params": basics})
        settings = settings.updated(request.model_dump(include={"generation_params", "latency_optimization"}))
        # Any other name could be a path on this machine.
        is_shipped = isinstance(request.voice, str) and request.voice in SHIPPED_VOICES
        stream = Speech.of(
            agent.voice_named(request.voice) if is_shipped else agent.voice,
            request.input,
            settings.generation_params,
            settings.latency_optimization.target_ttfa_ms,
        )
        if request.response_format != "pcm":
            stream.job.priority = Priority.REQUEST  # Nobody hears it until all of it is there.
            encoded = stream.audio().encode(request.response_format)
            if request.stream_format == "sse":
                return _server_sent(_audio_events([encoded]))
            return Response(encoded, media_type=FORMATS[request.response_format][2])
        if request.stream_format == "sse":
            return _server_sent(_audio_events(itertools.chain.from_iterable(stream.for_listener())))
        return StreamingResponse(map(b"".join, stream.for_listener()), media_type="audio/pcm")

    @router.post("/transcriptions", dependencies=[Depends(admission.for_route("local_requests"))])
    def transcriptions(
        file: UploadFile,
        response_format: Annotated[Literal["json", "text", "verbose_json"], Form()] = "json",
        language: Annotated[str, Form()] = "en",
        stream: Annotated[bool, Form()] = False,
    ) -> Response:
        if not language.lower().startswith("en"):
            raise InputError(
                f"halfbeat transcribes English only, not {language!r:.20}. Leave `language` out."
            )
        name = file.filename or "the upload"
        audio = decode_audio(file.file, name)
        segments = heard_segments(agent.ears, audio, name, Job(Priority.REQUEST))
        text = text_of(segments)
        if stream:
            delta = {"type": "transcript.text.delta", "delta": text}
            return _server_sent([delta, {"type": "transcript.text.done", "text": text}])
        if response_format == "text":
            return PlainTextResponse(text)
        body: dict[str, Any] = {"text": text, "usage": {"type": "duration", "seconds": audio.seconds}}
        if response_format == "verbose_json":
            body |= {"task": "transcribe", "language": "english", "duration": audio.seconds}
            body["segments"] = [{"id": number, **asdict(segment)} for number, segment in enumerate(segments)]
        return JSONResponse(body)

    return router
