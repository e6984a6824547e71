"""What a request asks of a model, told from its form and a few cues in its wording."""

import re
from dataclasses import dataclass
from typing import Literal

from halfbeat.models.interface import Ability, Request
from halfbeat.models.selection import split_question
from halfbeat.skeleton.written import has_written

Task = Literal["question", "skeleton", "writing", "tool_call", "tool_chain", "reasoning", "chat", "infill"]

BYTES_PER_TOKEN = 4
LONG_CHAIN = 3  # Tool results in a conversation, after which the next call probably depends on them.
LONGEST_PERSONA_TOKENS = 2_000
CUES_WITHIN = 600  # Characters from the end of the message.

_STEPS = re.compile(
    r"\b(step[ -]by[ -]step|and then|after that|afterwards|depending on|first\b.{1,200}\bthen)\b", re.I | re.S
)
_REASONING = re.compile(
    r"\b(explain|compare|contrast|prove|derive|calculate|compute|work out|summari[sz]e|analy[sz]e|translate"
    r"|pros and cons|differences? between|how (many|much) (more|less|fewer)|in total|altogether)\b",
    re.I,
)
_ASKS = re.compile(
    r"\?|\b(what|which|who|whom|whose|when|where|why|how)\b"
    r"|^(please )?(name|identify|(find|give( me)?|state|tell me) the)\b",
    re.I,
)
_ABILITIES: dict[Task, Ability] = {
    "question": "answer",
    "skeleton": "skeleton",
    "writing": "free_text",
    "tool_call": "tools",
    "tool_chain": "tools",
    "reasoning": "chat",
    "chat": "chat",
    "infill": "infill",
}


@dataclass(frozen=True)
class Needs:
    task: Task
    tokens: int
    writes: bool = False  # The skeleton has slots that the planner must compose.
    selects: bool = False  # Passages may be selected for any model.
    may_be_talk: bool = False  # So if the worker has nothing to say, another model should.

    @property
    def known_shape(self) -> bool:
        return self.task in ("skeleton", "tool_call")

    @property
    def abilities(self) -> set[Ability]:
        return {_ABILITIES[self.task], "chat"} if self.task == "tool_chain" else {_ABILITIES[self.task]}


def rough_tokens(text: str) -> int:
    """Models' tokenizers differ, and running one would cost more than the choice does."""
    return (len(text) if text.isascii() else len(text.encode(errors="replace"))) // BYTES_PER_TOKEN


def needs_of(request: Request) -> Needs:
    texts = [message.text for message in request.messages]
    texts += [str(call.arguments) for message in request.messages for call in message.tool_calls]
    texts += [f"{tool.instructions}{tool.parameters}" for tool in request.tools]
    tokens = sum(map(rough_tokens, [*texts, request.suffix or ""]))
    if request.suffix is not None:
        return Needs("infill", tokens)
    if request.tools:
        return Needs("tool_chain" if _is_chain(request) else "tool_call", tokens, may_be_talk=True)
    if request.skeleton:
        written = [has_written(slot) for slot in request.skeleton.slots]
        # If every slot is composed, the worker has no part in it.
        return Needs("writing" if written and all(written) else "skeleton", tokens, writes=any(written))
    parts = split_question(request.messages[-1:])
    # What comes before the last message may be passages, or may be a persona or earlier talk.
    if doubtful := not parts and len(request.messages) > 1:
        parts = split_question(request.messages)
    if request.json_object or not parts:
        return Needs("chat", tokens)
    if doubtful and any(message.role == "assistant" for message in request.messages):
        return Needs("chat", tokens, selects=request.select_passages)
    question = parts[1][-CUES_WITHIN:]
    is_lookup = _ASKS.search(question) and not (_STEPS.search(question) or _REASONING.search(question))
    may_be_talk = doubtful and tokens <= LONGEST_PERSONA_TOKENS
    task: Task = "question" if is_lookup else "reasoning"
    return Needs(task, tokens, selects=request.select_passages, may_be_talk=may_be_talk)


def _is_chain(request: Request) -> bool:
    last = request.messages[-1]
    return (
        last.role != "user"
        or request.skeleton is not None
        or sum(message.role == "tool" for message in request.messages) >= LONG_CHAIN
        or bool(_STEPS.search(last.text[-CUES_WITHIN:]))
    )
