"""The training loop that the recipes share: a schedule, progress, and checkpoints that resume."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from halfbeat.runtime.hub import atomic_write

log = logging.getLogger(__name__)
SECONDS_BETWEEN_CHECKPOINTS = 60


def rate_factor(step: int, steps: int) -> float:
    """Warm up, hold, then fall to nothing over the last half."""
    return min((step + 1) / max(min(20, steps), steps // 60), 1.0, 2 * (steps - step) / steps)


def train_resumably(
    parameters: dict[str, torch.nn.Parameter],
    optimizers: Sequence[torch.optim.Optimizer],
    backward: Callable[[int], float],
    steps: int,
    checkpoint: Path,
    export: Callable[[], None],
) -> None:
    """Run `backward(step)`, which fills the gradients and returns the loss, for every step not yet done."""
    peak_rates = [group["lr"] for optimizer in optimizers for group in optimizer.param_groups]
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        first = saved["step"]
        for name, parameter in parameters.items():
            parameter.data.copy_(saved["parameters"][name])
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        log.info("Resuming from step %d of %s", first, checkpoint)

    # Taken only now, since loading a state replaces them.
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    losses: list[float] = []
    saved_at = time.monotonic()
    for step in range(first, steps):
        losses.append(backward(step))
        torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0)
        for group, rate in zip(groups, peak_rates, strict=True):
            group["lr"] = rate * rate_factor(step, steps)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        if time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS or step + 1 == steps:
            states = [optimizer.state_dict() for optimizer in optimizers]
            with atomic_write(checkpoint) as scratch:
                torch.save({"step": step + 1, "parameters": parameters, "optimizers": states}, scratch)
            export()
            log.info("Step %d of %d, loss %.4f", step + 1, steps, sum(losses) / len(losses))
            losses, saved_at = [], time.monotonic()
    export()
