"""Pieces of what real endpoints send, for a stand-in to replay."""

import json

from halfbeat.lab.bench.stand_in import Failure, Raw

DONE = "data: [DONE]\n\n"


def delta(reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": reason}]}


def frame(text, progress=0.0, **fields):
    """One of Mercury's drafts."""
    meta = {"diffusion_content": True, "diffusion_progress": progress}
    return delta(content=text, **fields) | {"diffusion_meta": meta}


def call(name=None, arguments="", id=None, index=0):
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def streamed(*events, reason="stop"):
    return Raw([*events, delta(reason), DONE])


def whole(reason="stop", **message):
    return Raw({"choices": [{"index": 0, "message": message, "finish_reason": reason}]})


def unsupported(param, code="unsupported_parameter"):
    return Failure(400, f"'{param}' is not supported with this model.", code, param)


def reasoning_model(received):
    """OpenAI's: no `max_tokens` or `stop`, and tools or a temperature only when it does not reason."""
    body = received.body
    effort = body.get("reasoning_effort", "medium")
    if "max_tokens" in body or "stop" in body:
        return unsupported("max_tokens" if "max_tokens" in body else "stop")
    if effort not in ("none", "low", "medium", "high"):
        return unsupported("reasoning_effort", "unsupported_value")
    if "tools" in body and effort != "none":
        message = "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'."
        return Failure(400, message, None, "reasoning_effort")
    if body.get("temperature", 1) != 1 and effort != "none":
        return unsupported("temperature", "unsupported_value")
    return "one two three four"


def in_turn(*outcomes):
    remaining = iter(outcomes)
    return lambda received: next(remaining)
