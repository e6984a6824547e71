"""A prompt of worked examples that the planner continues. A model this small follows those best."""

import itertools
from collections.abc import Mapping
from contextlib import closing

from halfbeat.models.generation.branches import Decoding, logits_after
from halfbeat.models.generation.passes import PassOptions
from halfbeat.models.generation.sampling import GREEDY
from halfbeat.models.planner.backend import PASS_TOKENS, Planner
from halfbeat.models.planner.causal import CausalPasses
from halfbeat.models.planner.kv_cache import Prefixes
from halfbeat.runtime.scheduler import Job


class WorkedExamples:
    def __init__(self, planner: Planner, cue: str, examples: Mapping[str, str]) -> None:
        """`examples` has, for each instruction, what follows `cue`."""
        self._planner, self._cue, self._examples = planner, cue, examples
        self._prefixes = Prefixes(most=1)  # The examples are read only once.

    def lead(self, instruction: str, one: str, other: str, job: Job) -> float:
        """How much likelier `one` is to follow than `other`, as a natural logarithm of the odds."""
        first, second = (self._planner.tokens.encode(f" {text}")[0] for text in (one, other))
        leads: list[float] = []

        def compare() -> Decoding[None]:
            logits = yield from logits_after(())
            leads.append(float(logits[first] - logits[second]))

        list(self._after(instruction, job).decode(compare()))
        return leads[0]

    def line(self, instruction: str, most_tokens: int, job: Job) -> str:
        pieces = self._planner.tokens.pieces
        with closing(self._after(instruction, job).line(GREEDY, lambda _: True)) as line:
            written = itertools.islice((pieces[each] for each in line if isinstance(each, int)), most_tokens)
            kept = itertools.takewhile(lambda piece: piece and b"\n" not in piece, written)
            return b"".join(kept).decode(errors="ignore").strip()

    def _after(self, instruction: str, job: Job) -> CausalPasses:
        turns = [*self._examples.items(), (instruction, "")]
        prompt = "\n\n".join(f"Instruction: {one}\n{self._cue}: {reply}".rstrip() for one, reply in turns)
        options = PassOptions(job, drafts="none")
        passes = CausalPasses(self._planner.model, self._prefixes, options, PASS_TOKENS)
        passes.read(self._planner.tokens.encode(prompt))
        return passes
