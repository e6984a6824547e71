"""OpenAI's speech and transcription routes. Its own model and voice names get our defaults."""

import base64
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Depends, Form, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from halfbeat.agent.agent import Agent
from halfbeat.errors import InputError
from halfbeat.runtime.scheduler import Job, Priority
from halfbeat.server.admission import Admission
from halfbeat.server.transcripts import segments_and_words, subtitles
from halfbeat.settings import PROTOCOL_RATE
from halfbeat.speech.audio import FORMATS, Audio, decode_audio, to_pcm
from halfbeat.speech.hearing.recordings import text_of, transcribe_segments
from halfbeat.speech.reading import ReadingOptions
from halfbeat.speech.synthesis.stream import Speech, speakable
from halfbeat.speech.synthesis.voice import SHIPPED_VOICES

SILENCE_SECONDS = 0.25  # For a text with nothing to read aloud, like "...".
TranscriptFormat = Literal["json", "text", "verbose_json", "srt", "vtt"]
Granularities = Annotated[list[Literal["word", "segment"]] | None, Form(alias="timestamp_granularities[]")]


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


def _audio_events(pieces: Iterable[bytes], tokens: int) -> Iterator[dict[str, Any]]:
    for piece in pieces:
        yield {"type": "speech.audio.delta", "audio": base64.b64encode(piece).decode()}
    usage = {"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens}  # The voice makes no tokens.
    yield {"type": "speech.audio.done", "usage": usage}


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
        voice = agent.voice_named(request.voice) if is_shipped else agent.voice
        generation, kind = settings.generation_params, request.response_format
        blocks: Iterable[Sequence[bytes]]
        if request.input.strip() and not speakable(request.input):  # Clients send a reply in any pieces.
            rate = generation.sample_rate or voice.sample_rate
            silence = Audio(np.zeros(round(SILENCE_SECONDS * rate), np.float32), rate)
            blocks = [[to_pcm(silence.samples) if kind == "pcm" else silence.encode(kind)]]
        else:
            target = settings.latency_optimization.target_ttfa_ms
            stream = Speech.of(voice, request.input, generation, target, ReadingOptions.of(settings))
            if kind != "pcm":
                stream.job.priority = Priority.REQUEST  # Nobody hears it until all of it is there.
            blocks = stream.for_listener() if kind == "pcm" else [[stream.audio().encode(kind)]]
        if request.stream_format == "sse":
            tokens = len(agent.catalog.planner.tokens.encode(request.input))
            return _server_sent(_audio_events(itertools.chain.from_iterable(blocks), tokens))
        if kind == "pcm":
            return StreamingResponse(map(b"".join, blocks), media_type="audio/pcm")
        return Response(b"".join(itertools.chain.from_iterable(blocks)), media_type=FORMATS[kind][2])

    @router.post("/transcriptions", dependencies=[Depends(admission.for_route("local_requests"))])
    def transcriptions(
        file: UploadFile,
        response_format: Annotated[TranscriptFormat, Form()] = "json",
        language: Annotated[str, Form()] = "en",
        stream: Annotated[bool, Form()] = False,
        granularities: Granularities = None,
    ) -> Response:
        if "word" in (granularities or ()) and response_format != "verbose_json":
            raise InputError("timestamp_granularities needs the response_format verbose_json. Ask for that.")
        if not language.lower().startswith("en"):
            raise InputError(
                f"halfbeat transcribes English only, not {language!r:.20}. Leave `language` out."
            )
        audio, job = decode_audio(file.file, file.filename or "the upload"), Job(Priority.REQUEST)
        text = text_of(pieces := transcribe_segments(agent.ears, audio, job))
        if stream:
            delta = {"type": "transcript.text.delta", "delta": text}
            return _server_sent([delta, {"type": "transcript.text.done", "text": text}])
        if response_format == "text":
            return PlainTextResponse(text)
        body: dict[str, Any] = {"text": text, "usage": {"type": "duration", "seconds": audio.seconds}}
        if response_format == "json":
            return JSONResponse(body)
        segments, words = segments_and_words(agent.ears, audio, pieces, job)
        if response_format != "verbose_json":
            return PlainTextResponse(subtitles(segments, response_format))
        body |= {"task": "transcribe", "language": "english", "duration": audio.seconds, "segments": segments}
        return JSONResponse(body | ({"words": words} if "word" in (granularities or ()) else {}))

    return router
