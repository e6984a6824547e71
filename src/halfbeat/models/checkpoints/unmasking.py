"""The one loop for open diffusion models: each pass fills, in any order, the masks that it is sure of."""

import math
from collections.abc import Callable, Generator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from halfbeat.errors import ModelError
from halfbeat.models.checkpoints.families import described
from halfbeat.models.generation.branches import Answers, Ask
from halfbeat.models.generation.pass_costs import PassCosts
from halfbeat.models.generation.passes import Passes, PassOptions, Preview
from halfbeat.models.generation.sampling import GREEDY, Sampler, chances
from halfbeat.models.planner.kv_cache import Cache, KvBuffer, Prefixes, common_length
from halfbeat.runtime.graphs import Floats
from halfbeat.settings import Compute, OpenCheckpoint

# Where all places see each other, STRETCH masks are filled at a time. More follow them, since a model that
# sees its canvas end hurries its answer to fit.
STRETCH, MASKS_BEYOND = 32, 64
LENIENT_THRESHOLD, LENIENT_BOUND = 0.5, 2.0


class LoadedCheckpoint:
    def __init__(self, name: str, settings: OpenCheckpoint, asked: Compute) -> None:
        from halfbeat.models.checkpoints.transformer import Transformer

        self.name, self.settings, self.costs = name, settings, PassCosts()
        self.family, self.config = described(settings.model, settings.block)
        self.decoder = Transformer(settings.model, self.family, self.config, asked.in_force())
        if not (window := settings.window or self.config.get("max_position_embeddings")):
            raise ModelError(
                f"The config of {settings.model} gives no window. Set checkpoints.{name}.window."
            )
        self.window: int = window
        # Keys and values are the same only where the blocks begin at the same places.
        self.prefixes_at: Callable[[int], Prefixes] = lru_cache(maxsize=2)(lambda _: Prefixes())


def surest(
    odds: Floats, tokens: Sequence[int], rule: OpenCheckpoint, lenient: bool, least: int
) -> NDArray[np.intp]:
    """The rows to commit: those past the threshold, or within the entropy bound (arXiv 2505.24857)."""
    if rule.unmasking == "confidence":
        doubts = 1 - odds[np.arange(len(odds)), tokens]
        count = (doubts <= 1 - min(rule.threshold, LENIENT_THRESHOLD if lenient else 1)).sum()
    else:
        doubts = -(odds * np.log(odds + 1e-30)).sum(axis=1)
        count = 1 + (np.sort(doubts)[:-1].cumsum() <= max(rule.entropy_bound, LENIENT_BOUND * lenient)).sum()
    return np.argsort(doubts, kind="stable")[: max(count, least)]


class Unmasking(Passes):
    """Tokens are taken from left to right. Where a constraint takes another, the rest is masked again."""

    def __init__(
        self, model: LoadedCheckpoint, options: PassOptions, mask: int, pieces: Sequence[bytes]
    ) -> None:
        super().__init__(model, options)
        self._model, self._mask, self._pieces, self._block = model, mask, pieces, model.family.block

    def read(self, prompt: Sequence[int]) -> None:
        self.check_room(len(prompt) + 1)
        self._prompt, block = list(prompt), self._block
        self._phase = len(prompt) % block if block and self._model.family.blocks_end_with_prompt else 0
        self._prefixes = self._model.prefixes_at(self._phase)
        cache = self._prefixes.longest(prompt)
        self._known = self._block_start(len(cache.tokens))  # Places whose keys and values stand.
        self._note_prompt(len(prompt), self._known)
        self._buffer = KvBuffer(self._model.decoder, cache, len(prompt))
        self._canvas: list[int | None] = list(prompt)
        self._filled_by: dict[int, Floats] = {}

    def line(self, sampler: Sampler, is_legal: Callable[[int], bool]) -> Generator[int | Preview, None, None]:
        text = list(self._prompt)
        while True:
            self._go_on_from(text)
            while (token := self._canvas[len(text)]) is None:
                yield Preview(self._canvas[len(text) :])
                self._unmask(sampler, in_order=False)
            logits = self._filled_by.pop(len(text))
            text.append(token if is_legal(token) else next(filter(is_legal, sampler.ranked(logits))))
            self.written_tokens += 1
            yield text[-1]

    def _answering(self) -> Callable[[list[Ask]], Answers]:
        return self._answer

    def _answer(self, asks: list[Ask]) -> Answers:
        """The canvas holds one branch, so the first is served until it is finished."""
        self._go_on_from(text := [*self._prompt, *asks[0].branch])
        if self._canvas[len(text)] is None:
            self._unmask(GREEDY, in_order=True)
        return [self._filled_by.pop(len(text)), *[None] * (len(asks) - 1)]

    def _go_on_from(self, text: list[int]) -> None:
        """Have the canvas start with the text. It grows only when the answer has used it up."""
        self.check_room(len(text) + 1)
        same, ahead = common_length(self._canvas, text), self._canvas[len(text) : len(text) + 1]
        if same < len(text) or not (ahead == [None] or (ahead and len(text) in self._filled_by)):
            end = self._block_start(len(text) + self._block) if self._block else len(text) + STRETCH
            self._canvas, self._filled_by = [*text, *[None] * (min(end, self.window) - len(text))], {}
            self._known = min(self._known, self._block_start(same))

    def _unmask(self, sampler: Sampler, in_order: bool) -> None:
        canvas, first = self._canvas, self._canvas.index(None)
        filled = ((at, token) for at, token in enumerate(canvas[first:], first) if token is not None)
        ends = (at for at, token in filled if not self._pieces[token])
        masked = [at for at in range(first, next(ends, len(canvas))) if canvas[at] is None]
        lenient, least = self.lenient, math.ceil(len(masked) / max(self.left, 1))
        logits = self._logits(masked)
        tokens = [next(sampler.ranked(row)) for row in logits]
        odds = np.stack([chances(row) for row in logits])
        rows = surest(odds, tokens, self._model.settings, lenient, max(least, 1)).tolist()
        if self._options.drafts == "none":
            rows = [0] if in_order else rows[:1]
        for row in {0, *rows} if in_order else rows:
            canvas[masked[row]], self._filled_by[masked[row]] = tokens[row], logits[row].copy()
        self.unverified_tokens += len(rows) * lenient

    def _logits(self, masked: list[int]) -> Floats:
        shift, length = int(self._model.family.shifted), len(self._canvas)
        total = length if self._block else min(length + MASKS_BEYOND, self.window)
        places = range(min(self._known, masked[0] - shift), total)
        tokens = [self._mask if token is None else token for token in self._canvas]
        tokens += [self._mask] * (total - length)
        blocks = (np.arange(total) - self._phase) // self._block if self._block else np.zeros(total)
        wanted, seen = [at - shift - places.start for at in masked], blocks <= blocks[places.start :, None]
        self._begin()
        with self._timed():
            logits, _ = self._buffer.run(tokens[places.start :], places, seen, wanted, self._options.job)
        if self._block:
            self._known = self._block_start(masked[0])
            whole_blocks = tuple(self._prompt[: self._block_start(len(self._prompt))])
            self._prefixes.keep(Cache(whole_blocks, self._buffer.storage))
        elif self._model.settings.cache == "approximate":  # Until the canvas next grows (arXiv 2505.22618).
            self._known = self._known or masked[0]
        logits[:, self._mask] = -1e9
        return logits[:, : len(self._pieces)]

    def _block_start(self, place: int) -> int:
        return max(place - (place - self._phase) % self._block, 0) if self._block else 0
