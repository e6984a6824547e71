"""Which tool a request calls for, if any.

Asked outright, a model this small names the first tool. It judges much better how likely the request is
after each tool's description.
"""

import math

from halfbeat.models.generation.branches import Decoding, logits_after, together
from halfbeat.models.generation.chat_tokens import ChatTokens
from halfbeat.models.generation.passes import Passes
from halfbeat.models.generation.sampling import chances
from halfbeat.models.interface import Request
from halfbeat.skeleton.slots import Option
from halfbeat.skeleton.tools import Tool, choice_of

LEAST_LEAD = 1.5  # Over plain talk, as a natural logarithm of the odds.
_JUDGED_TOKENS = 40
_MOST_TOGETHER = 6
_TALK = Option("chat", "Talk or answer a question.")


def chosen_tool(tokens: ChatTokens, passes: Passes, request: Request) -> Tool | None:
    said = next((message.text for message in reversed(request.messages) if message.role == "user"), "")
    words = tokens.encode(said.strip())[-_JUDGED_TOKENS:]
    options = [_TALK, *choice_of(request.tools).options]
    scores = [0.0] * len(options)

    def score(index: int) -> Decoding[None]:
        option = options[index]
        cue = tokens.encode(f" {option.value}: {option.description}\nA user's request that needs it: \"")
        rows = yield from together([logits_after((*cue, *words[:count])) for count in range(len(words))])
        scores[index] = sum(
            math.log(chances(row)[word] + 1e-30) for row, word in zip(rows, words, strict=True)
        )

    passes.read([tokens.opens, *tokens.encode("system\nFunction")])
    for start in range(0, len(options), _MOST_TOGETHER):
        group = range(len(options))[start : start + _MOST_TOGETHER]
        list(passes.decode(together([score(index) for index in group])))
    passes.written_tokens = 0  # They were only read.
    talk, *fits = scores
    is_called_for = request.tool_required or max(fits) > talk + LEAST_LEAD
    return request.tools[fits.index(max(fits))] if is_called_for else None
