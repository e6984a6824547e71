"""The first block's size and steps, chosen to meet a time to first audio."""

from dataclasses import dataclass

USUAL_FRAMES = 10
SIZES = (32, 24, 16, 12, 8)
FEWEST_STEPS = 2


@dataclass(frozen=True)
class FirstBlock:
    frames: int
    steps: int


@dataclass(frozen=True)
class Costs:
    """Milliseconds, as measured."""

    text: float
    step_per_frame: float
    vocoder_per_frame: float
    extra_frames: int  # Denoised after the block, for it to be rendered exactly.

    def of(self, block: FirstBlock) -> float:
        denoising = block.steps * self.step_per_frame * (block.frames + self.extra_frames)
        return self.text + denoising + self.vocoder_per_frame * block.frames

    def first_block(self, target_ms: float, steps: int) -> FirstBlock:
        """The largest block that fits, as it best covers the wait for the next. Steps are given up last."""
        fewer_steps = [FirstBlock(SIZES[-1], n) for n in range(steps - 1, FEWEST_STEPS - 1, -1)]
        choices = [FirstBlock(size, steps) for size in SIZES] + fewer_steps
        return next((block for block in choices if self.of(block) <= target_ms), choices[-1])
