"""One request's passes through a model that writes, whether it drafts ahead or unmasks."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, cast

from halfbeat.deadline import Deadline
from halfbeat.errors import WindowError
from halfbeat.models.generation.branches import Answers, Ask, Decoding, T
from halfbeat.models.generation.pass_costs import PassCosts
from halfbeat.models.generation.sampling import Sampler
from halfbeat.runtime.scheduler import Job

TIGHT_PASSES = 12  # With fewer than these left before its deadline, a reply takes drafts leniently.


class Model(Protocol):
    name: str
    window: int
    costs: PassCosts


@dataclass(frozen=True)
class PassOptions:
    job: Job = field(default_factory=Job)
    deadline: Deadline = field(default_factory=Deadline)
    drafts: Literal["all", "adapter", "none"] = "all"  # With none, each pass gives one token.
    instant: bool = False


class Preview(NamedTuple):
    """What is expected after the committed tokens, just before a pass. None is a place still masked."""

    tokens: Sequence[int | None]


class Passes(ABC):
    """Counts what a request costs, and checks its deadline before each pass."""

    def __init__(self, model: Model, options: PassOptions) -> None:
        self._name, self.window, self._costs, self._options = model.name, model.window, model.costs, options
        self.count = self.prompt_tokens = self.cached_tokens = self.written_tokens = 0
        self.drafted_tokens = self.copied_tokens = self.unverified_tokens = 0
        self._own_ms: list[float] = []

    @abstractmethod
    def read(self, prompt: Sequence[int]) -> None:
        """Make it the prompt that the next line or decodings go on from."""

    @abstractmethod
    def line(self, sampler: Sampler, is_legal: Callable[[int], bool]) -> Generator[int | Preview, None, None]:
        """A reply's tokens, for as long as they are taken. Close it afterwards."""

    @abstractmethod
    def _answering(self) -> Callable[[list[Ask]], Answers]: ...

    def decode(self, decoding: Decoding[T]) -> Generator[None, None, T]:
        """Run a decoding over the prompt, pausing after each of its steps."""
        answer = self._answering()
        try:
            asks = next(decoding)
            while True:
                answers = answer(asks)
                self.written_tokens += sum(each is not None for each in answers)
                asks = decoding.send(answers)
                yield
        except StopIteration as end:
            return cast(T, end.value)

    @property
    def left(self) -> float:
        """How many more passes fit before the deadline."""
        return self._costs.passes_within(self._options.deadline.ms_left, self._own_ms)

    @property
    def lenient(self) -> bool:
        return self._options.drafts != "none" and (self._options.instant or self.left < TIGHT_PASSES)

    def check_room(self, tokens: int) -> None:
        if tokens > self.window:
            raise WindowError(
                f"The request needs at least {tokens:,} tokens and {self._name} holds {self.window:,}. "
                "Send less, ask for passage selection or use a model with a longer window."
            )

    def _note_prompt(self, tokens: int, cached: int) -> None:
        if not self.prompt_tokens:  # A later prompt of the same request finds the first one's own tokens.
            self.cached_tokens = cached
        self.prompt_tokens = max(self.prompt_tokens, tokens)

    def _begin(self) -> None:
        self._options.deadline.check(self._name.replace("the ", "The "))
        self.count += 1

    @contextmanager
    def _timed(self) -> Iterator[None]:
        """On the clock, so that waiting for the cores counts."""
        started = time.monotonic()
        yield
        self._own_ms.append((time.monotonic() - started) * 1000)
        self._costs.wrote(self._own_ms[-1])
