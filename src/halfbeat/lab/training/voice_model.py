"""The voice's networks as they are trained. `speech/` runs the same arithmetic without torch."""

import torch
from torch import Tensor, nn

WIDTH = 256
BLOCKS = 4
KERNEL = 7
TIME_FREQUENCIES = 8
HEADS = 4
REACH = 16  # Attention is local, since a block is denoised before the frames after it are known.


class Attention(nn.Module):
    """Self-attention with a learned score for each distance."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        # Each head starts with its own span (ALiBi), so that near frames count from the first step.
        slopes = 2.0 ** -torch.arange(HEADS)[:, None]
        self.distance = nn.Parameter(-slopes * torch.arange(-REACH, REACH + 1).abs())

    def forward(self, hidden: Tensor) -> Tensor:
        places = torch.arange(hidden.shape[1])
        apart = places - places[:, None]
        bias = self.distance[:, apart.clamp(-REACH, REACH) + REACH].masked_fill(apart.abs() > REACH, -1e4)
        projected = self.project(nn.functional.layer_norm(hidden, (WIDTH,)))
        query, key, value = projected.unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        weights = (query @ key.mT * (WIDTH // HEADS) ** -0.5 + bias).softmax(-1)
        attended: Tensor = self.merge((weights @ value).transpose(1, 2).flatten(2))
        return attended


class Block(nn.Module):
    """Mixes neighbouring frames per channel, then channels per frame (ConvNeXt), or is a transformer's."""

    def __init__(self, transformer: bool = False) -> None:
        super().__init__()
        self.mix = (
            Attention()
            if transformer
            else nn.Conv2d(WIDTH, WIDTH, (1, KERNEL), padding=(0, KERNEL // 2), groups=WIDTH)
        )
        inner = (2 if transformer else 3) * WIDTH  # Attention has weights of its own.
        self.widen = nn.Linear(WIDTH, inner)
        self.narrow = nn.Linear(inner, WIDTH)
        nn.init.zeros_(self.narrow.weight)

    def forward(self, hidden: Tensor, scale: Tensor | float = 0.0, shift: Tensor | float = 0.0) -> Tensor:
        if isinstance(self.mix, Attention):
            mixed = hidden = hidden + self.mix(hidden)
        else:
            mixed = hidden + self.mix(hidden[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
        normed = nn.functional.layer_norm(mixed, (WIDTH,)) * (1 + scale) + shift
        change: Tensor = self.narrow(nn.functional.gelu(self.widen(normed)))
        return hidden + change


class DenoiserModule(nn.Module):
    """Predicts the velocity from noise to latent. Tensors are (batch, frames, channels)."""

    def __init__(self, channels: int, transformer: bool = False) -> None:
        super().__init__()
        self.text_in = nn.Linear(2 * channels, WIDTH)
        self.text_block = Block()
        self.text_out = nn.Linear(WIDTH, WIDTH + channels)
        self.no_text = nn.Parameter(torch.zeros(WIDTH + channels))
        self.time_in = nn.Linear(2 * TIME_FREQUENCIES, 64)
        self.time_out = nn.Linear(64, 2 * WIDTH * (BLOCKS + 1))
        self.latent_in = nn.Linear(channels, WIDTH)
        self.blocks = nn.ModuleList(Block(transformer) for _ in range(BLOCKS))
        self.out = nn.Linear(WIDTH, 2 * channels)
        self.shift_in = nn.Linear(2, WIDTH + channels, bias=False)
        nn.init.zeros_(self.shift_in.weight)
        for layer in (self.time_out, self.out):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, latent: Tensor, time: Tensor, text: Tensor, has_text: Tensor, shift: Tensor) -> Tensor:
        """`shift` asks each frame for so many semitones and decibels more than the voice would give."""
        encoded = self.text_out(self.text_block(self.text_in(text)))
        condition = torch.where(has_text[:, None, None], encoded, self.no_text)
        angles = time[:, None, None] * torch.arange(1, TIME_FREQUENCIES + 1)
        clock = nn.functional.gelu(self.time_in(torch.cat([angles.sin(), angles.cos()], -1)))
        moments = self.time_out(clock).split(WIDTH, -1)
        asked = self.shift_in(shift)  # Kept when the text is dropped, so that guidance does not multiply it.
        # Gates on the way in and out, since the text sets how much noise each channel keeps.
        gated = (latent + asked[..., WIDTH:]) * (1 + condition[..., WIDTH:])
        hidden = self.latent_in(gated) + condition[..., :WIDTH] + asked[..., :WIDTH]
        for index, block in enumerate(self.blocks):
            hidden = block(hidden, moments[2 * index], moments[2 * index + 1])
        offset, gain = self.out(hidden * (1 + moments[-2]) + moments[-1]).chunk(2, -1)
        velocity: Tensor = offset + gain * latent
        return velocity


class JoinEncoderModule(nn.Module):
    """Reads a frame's latent: its pitch and level, standardised, and the logit of its being voiced."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.join_in = nn.Linear(channels, 96)
        self.join_out = nn.Linear(96, 3)

    def forward(self, latent: Tensor) -> Tensor:
        read: Tensor = self.join_out(nn.functional.gelu(self.join_in(latent)))
        return read
