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


SIGNATURE = {"google": {"thought_signature": "c2lnbmVk"}}
PARIS = call("get_weather", {"city": "Paris"}, "call_0")


def _calling(received):
    return [message for message in received.body["messages"] if message.get("tool_calls")]


def gemini(received):
    """Gemini 3 wants each call's signature back, and puts its errors in a list. It says what it got."""
    if not (made := [message["tool_calls"][0] for message in _calling(received)]):
        return streamed(delta(tool_calls=[PARIS | {"extra_content": SIGNATURE}]), reason="tool_calls")
    if not all("extra_content" in each for each in made):
        problem = "Function call is missing a thought_signature in functionCall parts."
        return Failure(400, problem, in_a_list=True)
    return made[0]["extra_content"]["google"]["thought_signature"]


def deepseek(received):
    """DeepSeek wants its reasoning back with its calls. It says what it got."""
    if not (made := _calling(received)):
        thoughts = delta(reasoning_content="Ask "), delta(reasoning_content="the tool.")
        return streamed(*thoughts, delta(tool_calls=[PARIS]), reason="tool_calls")
    if not all("reasoning_content" in message for message in made):
        return Failure(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    return made[0]["reasoning_content"] or "No reasoning."


def mistral(received):
    """The checks of Mistral's chat template, as llama.cpp reports them."""
    messages = received.body["messages"]
    turns = messages[messages[0]["role"] == "system" :]
    roles = [one["role"] for one in turns if one["role"] != "tool" and not one.get("tool_calls")]
    if any((role == "user") != (at % 2 == 0) or role == "system" for at, role in enumerate(roles)):
        return Failure(500, "Conversation roles must alternate user/assistant/user/assistant/...")
    if any(len(one["tool_call_id"]) != 9 for one in turns if one["role"] == "tool"):
        return Failure(500, "Tool call IDs should be alphanumeric strings with length 9!")
    return "In turn."


def gemma(received):
    if received.body["messages"][0]["role"] == "system":
        return Failure(400, "System role not supported")
    return mistral(received)
