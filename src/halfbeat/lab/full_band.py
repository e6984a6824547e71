"""People's speech with its band above 11 kHz, split by speaker."""

from pathlib import Path

import numpy as np

from halfbeat.errors import InputError
from halfbeat.speech.audio import Audio, read_audio
from halfbeat.speech.synthesis.high_band import FULL_RATE

# Most of the packages' other languages stop short of 16 kHz, or have more noise than speech up there.
# One person may speak in both packages, so a language is in one split only.
SPEAKERS = {
    "train": [
        "vctk/train",
        *(f"ktuberling/{language}" for language in ("en", "lt", "ru", "sl", "uk")),
        *(
            f"klettres/{language}"
            for language in ("de", "en_GB", "it", "lt", "nds", "pt_BR", "ru", "tn", "uk")
        ),
    ],
    "tune": ["vctk/tune", "ktuberling/gl", "klettres/he"],
    "test": ["vctk/test", "ktuberling/el", "klettres/ar"],
}
LEVEL_DB = -20  # Of each recording's RMS.


def recordings(data: Path, speaker: str) -> list[Audio]:
    """At 44.1 kHz and one level."""
    folder = data / "full-band" / speaker
    files = sorted(file for file in folder.rglob("*") if file.suffix in (".ogg", ".wav", ".flac"))
    found = [audio.at(FULL_RATE).samples for audio in map(read_audio, files) if audio.rate >= FULL_RATE]
    if not (found := [samples for samples in found if samples.any()]):
        raise InputError(f"{folder} has no recordings at 44.1 kHz or more. Check --data.")
    return [
        Audio(samples * np.float32(10 ** (LEVEL_DB / 20) / samples.std()), FULL_RATE) for samples in found
    ]
