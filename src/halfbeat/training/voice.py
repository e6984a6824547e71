"""The voice's recipe: flow matching from Gaussian noise to a Piper voice's acoustic latents."""

import itertools
import logging
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from halfbeat import hub
from halfbeat.compute import Job, Network, thread_count
from halfbeat.errors import SettingError
from halfbeat.speech.phonemes import phonemize
from halfbeat.speech.piper_voice import PiperGraph, PiperVoice
from halfbeat.training.checkpoints import train_resumably
from halfbeat.training.muon import Muon
from halfbeat.training.voice_model import Denoiser
from halfbeat.weights_file import TrainedWeights

log = logging.getLogger(__name__)
CROP_FRAMES = 64
BATCH = 24
TEXT_DROPOUT = 0.1


def teacher_frames(voice: PiperVoice, texts: Sequence[str], frames: int) -> dict[str, Tensor]:
    """Per frame: the text's encoding, the noise that Piper drew, and the latent that it made of both."""
    graph = PiperGraph(voice.model_file)
    wanted = [graph.durations, graph.mean, graph.log_scale, graph.latent_noise, graph.latent]
    teacher = Network(graph.cut({}, wanted).SerializeToString())
    rng = random.Random(0)
    parts: dict[str, list[Tensor]] = {"text": [], "noise": [], "latent": []}
    made = 0
    for text in itertools.cycle(rng.sample(texts, len(texts))):
        inputs = voice.inputs(voice.known(phonemize(text, voice.accent)), rng.uniform(0.9, 1.2))
        durations, mean, log_scale, noise, latent = (output[0].T for output in teacher.run(Job(), inputs))
        encoding = np.repeat(np.hstack([mean, log_scale]), durations[:, 0].astype(int), axis=0)
        for name, value in zip(parts, (encoding, noise, latent), strict=True):
            parts[name].append(torch.from_numpy(value).half())
        if (made := made + len(latent)) >= frames:
            break
    return {name: torch.cat(pieces) for name, pieces in parts.items()}


def train_voice(piper: str, texts: Sequence[str], out: Path, steps: int, frames: int, seed: int = 0) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(thread_count())
    voice = PiperVoice(piper)
    source = str(voice.model_file.absolute()) if piper.endswith(".onnx") else piper
    out.parent.mkdir(parents=True, exist_ok=True)
    # The teacher's noise is random, so a run that resumes needs the very frames that it began with.
    if not (frames_file := out.with_suffix(".frames")).exists():
        log.info("Making %d frames with %s", frames, piper)
        with hub.atomic_write(frames_file) as scratch:
            torch.save({"piper": source, "frames": teacher_frames(voice, texts, frames)}, scratch)
    saved = torch.load(frames_file)
    if saved["piper"] != source:
        raise SettingError(f"{frames_file} belongs to a run on {saved['piper']}. Choose another --out.")
    data = saved["frames"]
    statistics: dict[str, Tensor] = {}
    for name in ("text", "latent"):
        deviation, mean = torch.std_mean(data[name][:100_000].float(), 0)
        statistics |= {f"{name}_mean": mean, f"{name}_deviation": deviation.clamp(min=0.05)}
    model = Denoiser(data["latent"].shape[1])
    parameters = dict(model.named_parameters())

    def backward(step: int) -> float:
        torch.manual_seed(seed + step)
        crops = torch.randint(len(data["latent"]) - CROP_FRAMES, (BATCH, 1)) + torch.arange(CROP_FRAMES)
        text, latent = (
            (data[name][crops].float() - statistics[f"{name}_mean"]) / statistics[f"{name}_deviation"]
            for name in ("text", "latent")
        )
        # Pairing each latent with the noise that made it keeps the paths straight, so few steps suffice.
        noise = data["noise"][crops].float()
        time = (torch.rand(BATCH) * 1.05 - 0.1).clamp(min=0)
        has_text = torch.rand(BATCH) > TEXT_DROPOUT
        velocity = model(noise.lerp(latent, time[:, None, None]), time, text, has_text)
        loss = torch.nn.functional.mse_loss(velocity, latent - noise)
        loss.backward()  # type: ignore[no-untyped-call]
        return loss.item()

    def export() -> None:
        tensors = {name: value.detach().numpy() for name, value in (parameters | statistics).items()}
        TrainedWeights("voice", tensors, {"piper": source}).save(out)

    matrices = {name for name, value in parameters.items() if value.ndim == 2 and not name.startswith("time")}
    optimizers = [
        Muon([value for name, value in parameters.items() if name in matrices], lr=0.008),
        torch.optim.AdamW(
            [v for name, v in parameters.items() if name not in matrices], 2e-3, weight_decay=0
        ),
    ]
    train_resumably(parameters, optimizers, backward, steps, out.with_suffix(".checkpoint"), export)
