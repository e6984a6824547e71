"""The planner: a small chat model with a diffusion drafter, as a backend and for a voice call."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from tokenizers.decoders import DecodeStream

from halfbeat.models.generation.backend import WritingModel
from halfbeat.models.generation.chat_tokens import ChatTokens
from halfbeat.models.generation.passes import Passes, PassOptions
from halfbeat.models.generation.sampling import GREEDY
from halfbeat.models.generation.tool_choice import chosen_tool
from halfbeat.models.interface import Message, Request
from halfbeat.models.planner.causal import CausalPasses
from halfbeat.models.planner.kv_cache import Cache, Prefixes
from halfbeat.models.planner.llama import Llama
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import SMOLLM, Compute
from halfbeat.skeleton.tools import Tool

PASS_TOKENS = 32  # A call's prompt is read in short passes, so that little is lost when one is pushed aside.
USUAL_REPLY_TOKENS = 36  # Past this, a spoken reply ends with its sentence.
MOST_REPLY_TOKENS = 120


class Planner(WritingModel):
    name = "planner"

    def __init__(
        self, model: str = SMOLLM, drafter: Path | None = None, compute: Compute | None = None
    ) -> None:
        self.model = Llama(model, drafter, compute)
        self.tokens = ChatTokens(hub.model_file(model, "tokenizer.json"))
        self.prefixes = Prefixes()

    def passes(self, options: PassOptions) -> Passes:
        return CausalPasses(self.model, self.prefixes, options)

    def _chosen_tool(self, passes: Passes, request: Request) -> Tool | None:
        return chosen_tool(self.tokens, passes, request)


class Chat:
    """One call's use of the planner. Only what differs from the last prompt is read again."""

    def __init__(self, planner: Planner, cache: Cache | None = None) -> None:
        self._planner, self._prefixes = planner, Prefixes(most=1)
        self._prefixes.keep(cache or Cache())

    def read_ahead(self, messages: Sequence[Message], job: Job) -> Cache:
        """Read the history now, so that the next reply has only the caller's words left to read."""
        prompt = self._planner.prompt(messages, "user")
        if len(self._prefixes.longest(prompt).tokens) < len(prompt):
            self._passes(job).read(prompt)
        return self._prefixes.longest(prompt)

    def reply(self, messages: Sequence[Message], job: Job) -> Iterator[str]:
        """The greedy reply, a piece of text at a time."""
        tokens, passes = self._planner.tokens, self._passes(job)
        passes.read(self._planner.prompt(messages, "assistant"))
        decoder, piece = DecodeStream(skip_special_tokens=True), ""
        with closing(passes.line(GREEDY, lambda _: True)) as line:
            written = (token for token in line if isinstance(token, int))
            for count, token in zip(range(MOST_REPLY_TOKENS), written, strict=False):
                previous, piece = piece, decoder.step(tokens.tokenizer, token) or ""
                opens_a_sentence = previous.endswith((".", "!", "?")) and piece[:1].isspace()
                if token == tokens.closes or (opens_a_sentence and count >= USUAL_REPLY_TOKENS):
                    return
                yield piece

    def forget(self) -> None:
        """A call's objects refer to each other, so its cache would otherwise wait for the collector."""
        self._prefixes.clear()

    def _passes(self, job: Job) -> Passes:
        return CausalPasses(self._planner.model, self._prefixes, PassOptions(job), PASS_TOKENS)
