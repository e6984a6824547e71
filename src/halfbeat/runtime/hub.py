"""Where model files come from, and where what is built from them is kept."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from halfbeat.errors import ModelError

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights"

PIPER_VOICES = "rhasspy/piper-voices"


def model_file(model: str, name: str) -> Path:
    """A file of a model given as a folder or a hub name. A cached file costs no request."""
    if Path(model).is_dir():
        if not (path := Path(model, name)).is_file():
            raise ModelError(f"The model folder {model} has no {name}. Copy the whole model into it.")
        return path

    import huggingface_hub
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        if isinstance(cached := huggingface_hub.try_to_load_from_cache(model, name), str):
            return Path(cached)
        return Path(huggingface_hub.hf_hub_download(model, name))
    except Exception as error:  # The hub client lets its HTTP library's errors through.
        raise ModelError(
            f"Could not download {name} of {model} from the Hugging Face hub ({type(error).__name__}). "
            "The first run needs the network: check the connection and the model's name and run again, "
            "or name a local folder under [models] in the config file."
        ) from error


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("HALFBEAT_CACHE") or user_cache_path("halfbeat"), name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def fingerprint(*parts: object) -> str:
    """A short key that changes when any part does. A path stands for its file's present state."""
    states = [
        (str(part.resolve()), part.stat().st_size, part.stat().st_mtime_ns)
        if isinstance(part, Path)
        else part
        for part in parts
    ]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:20]


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once it has been written whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)
