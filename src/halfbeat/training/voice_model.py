"""The voice's denoiser as it is trained. `speech/denoiser.py` runs the same arithmetic without torch."""

import torch
from torch import Tensor, nn

WIDTH = 256
BLOCKS = 4
KERNEL = 7
TIME_FREQUENCIES = 8


class Block(nn.Module):
    """Mixes neighbouring frames per channel, then channels per frame (ConvNeXt)."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Conv2d(WIDTH, WIDTH, (1, KERNEL), padding=(0, KERNEL // 2), groups=WIDTH)
        self.widen = nn.Linear(WIDTH, 3 * WIDTH)
        self.narrow = nn.Linear(3 * WIDTH, WIDTH)
        nn.init.zeros_(self.narrow.weight)

    def forward(self, hidden: Tensor, scale: Tensor | float = 0.0, shift: Tensor | float = 0.0) -> Tensor:
        mixed = hidden + self.mix(hidden[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
        normed = nn.functional.layer_norm(mixed, (WIDTH,)) * (1 + scale) + shift
        change: Tensor = self.narrow(nn.functional.gelu(self.widen(normed)))
        return hidden + change


class Denoiser(nn.Module):
    """Predicts the velocity from noise to latent. Tensors are (batch, frames, channels)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.text_in = nn.Linear(2 * channels, WIDTH)
        self.text_block = Block()
        self.text_out = nn.Linear(WIDTH, WIDTH + channels)
        self.no_text = nn.Parameter(torch.zeros(WIDTH + channels))
        self.time_in = nn.Linear(2 * TIME_FREQUENCIES, 64)
        self.time_out = nn.Linear(64, 2 * WIDTH * (BLOCKS + 1))
        self.latent_in = nn.Linear(channels, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.out = nn.Linear(WIDTH, 2 * channels)
        for layer in (self.time_out, self.out):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, latent: Tensor, time: Tensor, text: Tensor, has_text: Tensor) -> Tensor:
        encoded = self.text_out(self.text_block(self.text_in(text)))
        condition = torch.where(has_text[:, None, None], encoded, self.no_text)
        angles = time[:, None, None] * torch.arange(1, TIME_FREQUENCIES + 1)
        clock = nn.functional.gelu(self.time_in(torch.cat([angles.sin(), angles.cos()], -1)))
        moments = self.time_out(clock).split(WIDTH, -1)
        # Gates on the way in and out, since the text sets how much noise each channel keeps.
        hidden = self.latent_in(latent * (1 + condition[..., WIDTH:])) + condition[..., :WIDTH]
        for index, block in enumerate(self.blocks):
            hidden = block(hidden, moments[2 * index], moments[2 * index + 1])
        offset, gain = self.out(hidden * (1 + moments[-2]) + moments[-1]).chunk(2, -1)
        velocity: Tensor = offset + gain * latent
        return velocity
