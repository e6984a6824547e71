"""Well-formed requests, events and files, to be spoiled."""

from typing import Any

SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 20, "pattern": "^[A-Z]", "description": "who"},
        "count": {"type": "integer", "minimum": 1, "multipleOf": 1},
        "size": {"anyOf": [{"$ref": "#/$defs/size"}, {"type": "null"}]},
        "days": {"type": "array", "items": {"type": "string", "format": "date"}, "maxItems": 2},
    },
    "required": ["name"],
    "$defs": {"size": {"enum": ["small", "large"]}},
}
SKELETONS = [
    "Read the order.\n\nNAME: [who it is for, 3 words or less]\n"
    "COUNT: [integer]\nSIZE: [small | large]\nITEMS:\n- [item]",
    '{"name": "", "count": "[integer, 1-9]", "items": [{"due": "[date]"}], "kind": "order"}',
    "# An order\nname: [who]\nsizes:\n  - [small | large]\npaid: [yes or no]\n",
    '<order id="[integer]"><name>[who]</name><item><size>[small | large]</size></item></order>',
]
PROFILE_CSV = (
    "model,context_tokens,token_f1,latency_ms,cost_usd\na,1000,0.5,300,0.001\n"
    "a,9000,0.6,900,0.01\nb,1000,0.7,500,0\n"
)
_SAMPLE = {"question": "0", "latency_ms": 120, "first_token_ms": 80, "f1": 0.5, "exact": 0, "cost_usd": 0.001}
PROFILE = {
    "version": 1,
    "trials": [
        {
            "model": model,
            "context_tokens": tokens,
            "samples": [_SAMPLE, _SAMPLE | {"question": "1", "latency_ms": tokens}],
        }
        for model, tokens in (("a", 250), ("a", 1_000), ("b", 250))
    ],
    "recall": [{"context_tokens": 250, "found": 1, "asked": 2}],
    "windows": {"a": 8_000},
}
_TOOL = {"name": "order", "description": "Place an order.", "parameters": SCHEMA}
_CALL = {"id": "c", "type": "function", "function": {"name": "order", "arguments": "{}"}}
_CHAT = {"model": "worker", "max_tokens": 1, "messages": [{"role": "user", "content": "2 large for Al"}]}
_SPEECH = {
    "denoising_steps": 1,
    "guidance_scale": 1,
    "sample_rate": 8_000,
    "streaming_chunk_size_ms": 40,
    "seed": 1,
}
_SESSION = {
    "type": "realtime",
    "instructions": "Be brief.",
    "output_modalities": ["text"],
    "max_output_tokens": 1,
    "audio": {
        "input": {
            "format": {"type": "audio/pcm", "rate": 24_000},
            "turn_detection": {"type": "server_vad", "threshold": 0.5},
        },
        "output": {"format": {"type": "audio/pcmu"}, "voice": "default", "speed": 1},
    },
    "tools": [{"type": "function", **_TOOL}],
    "tool_choice": "auto",
    "generation_params": _SPEECH,
    "call": {"silence_prompts": 1},
}
# A dict is sent as JSON, and a text with the type that goes with it.
REQUESTS: list[tuple[str, Any]] = [
    (
        "/v1/chat/completions",
        _CHAT | {"stream": True, "diffusing": True, "stop": ["x"], "reasoning_effort": "low"},
    ),
    ("/v1/chat/completions", _CHAT | {"model": "planner", "temperature": 1, "top_p": 0.5, "seed": 1}),
    (
        "/v1/chat/completions",
        _CHAT | {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}},
    ),
    (
        "/v1/chat/completions",
        _CHAT | {"tools": [{"type": "function", "function": _TOOL}], "tool_choice": "required"},
    ),
    (
        "/v1/chat/completions",
        _CHAT
        | {
            "messages": [
                {"role": "assistant", "tool_calls": [_CALL]},
                {"role": "tool", "tool_call_id": "c", "content": [{"type": "text", "text": "ok"}]},
            ]
        },
    ),
    *(("/v1/chat/completions", _CHAT | {"skeleton": skeleton}) for skeleton in SKELETONS),
    ("/v1/fim/completions", {"model": "planner", "prompt": "a", "suffix": "c", "max_tokens": 1}),
    (
        "/v1/audio/speech",
        {"input": "Hi", "voice": "x", "response_format": "pcm", "speed": 2, "generation_params": _SPEECH},
    ),
    (
        "/v1/audio/speech",
        {"input": "Hi", "response_format": "opus", "latency_optimization": {"target_ttfa_ms": 100}},
    ),
    ("/v1/realtime/client_secrets", {"expires_after": {"seconds": 10}, "session": _SESSION}),
    ("/v1/report?format=json", PROFILE),
    ("/v1/report?format=csv", PROFILE_CSV),
    (
        "/v1/realtime/calls",
        "v=0\r\no=- 1 1 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\n"
        "m=audio 9 UDP/TLS/RTP/SAVPF 111\r\na=mid:0\r\na=rtpmap:111 opus/48000/2\r\n",
    ),
    (
        "/v1/audio/transcriptions",
        '--x\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
        "RIFF$\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0@\x1f\0\0@\x1f\0\0\1\0\x08\0data\4\0\0\0abcd\r\n--x--\r\n",
    ),
]
CONTENT_TYPES = {
    "/v1/realtime/calls": "application/sdp",
    "/v1/audio/transcriptions": "multipart/form-data; boundary=x",
}
_MESSAGE = {"type": "message", "role": "user", "id": "a", "content": [{"type": "input_text", "text": "Hi"}]}
EVENTS: list[dict[str, Any]] = [
    *[{"type": "session.update", "event_id": "e", "session": _SESSION}] * 4,
    {"type": "input_audio_buffer.append", "audio": "AAAA" * 20},
    *(
        {"type": kind}
        for kind in ("input_audio_buffer.commit", "input_audio_buffer.clear", "output_audio_buffer.clear")
    ),
    {"type": "conversation.item.create", "item": _MESSAGE, "previous_item_id": "root"},
    {
        "type": "conversation.item.create",
        "item": _MESSAGE | {"id": "b", "content": [{"type": "input_audio", "audio": "AAAA"}]},
    },
    {
        "type": "conversation.item.create",
        "item": {"type": "function_call", "call_id": "c", "name": "order", "arguments": "{}"},
    },
    {
        "type": "conversation.item.create",
        "item": {"type": "function_call_output", "call_id": "c", "output": '{"ok": [1]}'},
    },
    *({"type": f"conversation.item.{verb}", "item_id": "a"} for verb in ("retrieve", "delete")),
    {"type": "conversation.item.truncate", "item_id": "a", "content_index": 0, "audio_end_ms": 10},
    {
        "type": "response.create",
        "response": {
            "conversation": "none",
            "input": [_MESSAGE],
            "metadata": {"a": "b"},
            "max_output_tokens": 1,
        },
    },
    {"type": "response.cancel", "response_id": "r"},
]
