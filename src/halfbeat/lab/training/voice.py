"""The voice's recipe: flow matching from Gaussian noise to a Piper voice's acoustic latents."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from halfbeat.errors import SettingError
from halfbeat.lab.training.checkpoints import train_resumably
from halfbeat.lab.training.muon import Muon
from halfbeat.lab.training.voice_model import DenoiserModule, JoinEncoderModule
from halfbeat.lab.training.voice_teacher import Teacher
from halfbeat.runtime import hub
from halfbeat.runtime.scheduler import processor_flags, thread_count
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.speech.synthesis.piper_voice import PiperVoice
from halfbeat.speech.synthesis.voice import LAYOUT

log = logging.getLogger(__name__)
CROP_FRAMES = 64
BATCH = 24
TEXT_DROPOUT = 0.1
HELD_OUT = 0.03  # The last frames, which only measure the loss.


def train_voice(
    piper: str,
    texts: Sequence[str],
    out: Path,
    steps: int,
    frames: int,
    start: Path | None = None,
    transformer: bool = False,
    seed: int = 0,
) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(thread_count())
    voice = PiperVoice(piper)
    source = str(voice.model_file.absolute()) if piper.endswith(".onnx") else piper
    earlier = _earlier_tensors(start, source, transformer) if start else {}
    data = _teacher_frames(voice, source, texts, frames, out.with_suffix(".frames"), seed)
    statistics = _statistics(data)
    statistics |= {name: earlier[name] for name in statistics.keys() & earlier.keys()}
    channels = data["latent"].shape[1]
    model, encoder = DenoiserModule(channels, transformer), JoinEncoderModule(channels)
    for network in (model, encoder):
        network.load_state_dict(earlier, strict=False)
    parameters = dict(model.named_parameters()) | dict(encoder.named_parameters())
    bf16 = bool({"avx512_bf16", "amx_bf16"} & processor_flags())
    trained = len(data["latent"]) - max(int(HELD_OUT * len(data["latent"])), 2 * CROP_FRAMES)

    def standard(name: str, rows: Tensor) -> Tensor:
        return (data[name][rows].float() - statistics[f"{name}_mean"]) / statistics[f"{name}_deviation"]

    def flow_loss(first: int, last: int, text_dropout: float) -> Tensor:
        crops = torch.randint(first, last - CROP_FRAMES, (BATCH, 1)) + torch.arange(CROP_FRAMES)
        # Pairing each latent with the noise that made it keeps the paths straight, so few steps suffice.
        noise, latent = data["noise"][crops].float(), standard("latent", crops)
        time = (torch.rand(BATCH) * 1.05 - 0.1).clamp(min=0)
        given = standard("text", crops), torch.rand(BATCH) >= text_dropout, data["shift"][crops].float()
        with torch.autocast("cpu", enabled=bf16):
            velocity = model(noise.lerp(latent, time[:, None, None]), time, *given)
        return functional.mse_loss(velocity.float(), latent - noise)

    def join_loss() -> Tensor:
        rows = torch.randint(len(data["voiced"]), (BATCH * CROP_FRAMES // 2,))
        read, voiced = encoder(standard("latent", rows)), data["voiced"][rows].float()
        # Absolute errors, since some labels are an octave out.
        errors = (read[:, :2] - standard("prosody", rows)).abs().sum(1) * voiced
        return torch.add(errors.mean(), functional.binary_cross_entropy_with_logits(read[:, 2], voiced))

    def backward(step: int) -> float:
        torch.manual_seed(seed + step)
        loss = flow_loss(0, trained, TEXT_DROPOUT)
        (loss + 0.1 * join_loss()).backward()  # type: ignore[no-untyped-call]
        return loss.item()

    @torch.no_grad()
    def export() -> None:
        torch.manual_seed(0)
        held_out = sum(flow_loss(trained, len(data["latent"]), 0).item() for _ in range(6)) / 6
        log.info("Held-out loss %.4f", held_out)
        tensors = {name: value.detach().numpy() for name, value in (parameters | statistics).items()}
        details = {"piper": source, "layout": LAYOUT, "held_out_loss": round(held_out, 4)}
        TrainedWeights("voice", tensors, details).save(out)

    optimizers = _optimizers(parameters, bool(start), bf16)
    train_resumably(parameters, optimizers, backward, steps, out.with_suffix(".checkpoint"), export)


def _earlier_tensors(start: Path, source: str, transformer: bool) -> dict[str, Tensor]:
    weights = TrainedWeights.load(start, "voice")
    if weights.details["piper"] != source:
        raise SettingError(f"{start} learned from {weights.details['piper']}. Give that as --piper.")
    if ("blocks.0.mix.distance" in weights.tensors) != transformer:
        remedy = "Leave out" if transformer else "Add"
        raise SettingError(f"{start} is the other kind of network. {remedy} --transformer.")
    return {name: torch.from_numpy(value) for name, value in weights.tensors.items()}


def _teacher_frames(
    voice: PiperVoice, source: str, texts: Sequence[str], count: int, file: Path, seed: int
) -> dict[str, Tensor]:
    """Kept in a file, since a run that resumes needs the very frames that it began with."""
    if not file.exists():
        log.info("Making %d frames with %s", count, voice.name)
        file.parent.mkdir(parents=True, exist_ok=True)
        made = Teacher(voice, seed).frames(texts, count)
        with hub.atomic_write(file) as scratch:
            torch.save(
                {"piper": source, "frames": {k: torch.from_numpy(v) for k, v in made.items()}}, scratch
            )
    saved = torch.load(file)
    if saved["piper"] != source:
        raise SettingError(f"{file} belongs to a run on {saved['piper']}. Choose another --out.")
    if "shift" not in saved["frames"]:
        raise SettingError(f"{file} belongs to a run of an older recipe. Choose another --out.")
    frames: dict[str, Tensor] = saved["frames"]
    return frames


def _statistics(data: dict[str, Tensor]) -> dict[str, Tensor]:
    statistics = {"opening": data["opening"].float().mean(0)}
    samples = {"text": data["text"], "latent": data["latent"], "prosody": data["prosody"][data["voiced"] > 0]}
    for name, rows in samples.items():
        deviation, mean = torch.std_mean(rows[:100_000].float(), 0)
        statistics |= {f"{name}_mean": mean, f"{name}_deviation": deviation.clamp(min=0.05)}
    return statistics


def _optimizers(
    parameters: dict[str, torch.nn.Parameter], going_on: bool, bf16: bool
) -> list[torch.optim.Optimizer]:
    def is_matrix(name: str) -> bool:
        inner = not name.startswith(("time", "shift", "join_out"))
        return inner and name.endswith("weight") and parameters[name].ndim == 2

    return [
        Muon(
            [value for name, value in parameters.items() if is_matrix(name)],
            0.004 if going_on else 0.008,
            torch.bfloat16 if bf16 else torch.float32,
        ),
        torch.optim.AdamW([v for name, v in parameters.items() if not is_matrix(name)], 2e-3, weight_decay=0),
    ]
