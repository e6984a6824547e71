"""Where model files come from, and how files are told apart and written."""

import hashlib
import json
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open

from halfbeat.errors import ModelError
from halfbeat.settings import CROSS_ENCODER, MINILM, MODERNBERT, MULTILINGUAL_WHISPER, SMOLLM, WHISPER

log = logging.getLogger(__name__)

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights"

PIPER_VOICES = "rhasspy/piper-voices"
REVISIONS = {
    WHISPER: "911407f4214e0e1d82085af863093ec0b66f9cd6",
    MULTILINGUAL_WHISPER: "e37978b90ca9030d5170a5c07aadb050351a65bb",
    MODERNBERT: "8949b909ec900327062f0ebf497f51aef5e6f0c8",
    SMOLLM: "a10cc1512eabd3dde888204e902eca88bddb4951",
    MINILM: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",  # With another, raise the index's FORMAT_VERSION.
    CROSS_ENCODER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    PIPER_VOICES: "787e2bde51f316fdd6727dbe37b765f37c766413",
}


def model_file(model: str, name: str) -> Path:
    """A file of a model given as a folder or a hub name. A cached file costs no request."""
    if Path(model).is_dir():
        if not (path := Path(model, name)).is_file():
            raise ModelError(f"The model folder {model} has no {name}. Copy the whole model into it.")
        return path
    try:
        path = Path(_download(model, name, REVISIONS.get(model)))
    except Exception as error:  # The hub client lets its HTTP library's errors through.
        if isinstance(error, OSError) and error.errno:
            raise ModelError(
                f"Cannot store {name} of {model}: {error}. Set HF_HOME to a writable folder with free space."
            ) from error
        raise ModelError(
            f"Could not download {name} of {model} from the Hugging Face hub ({type(error).__name__}). "
            "The first run needs the network: check the connection and the model's name and run again, "
            "or name a local folder under [models] in the config file."
        ) from error
    check_download(path)
    return path


def _download(model: str, name: str, revision: str | None) -> str:
    import httpx2
    import huggingface_hub as client
    from huggingface_hub import constants, errors

    constants.HF_HUB_DISABLE_TELEMETRY = True
    if isinstance(cached := client.try_to_load_from_cache(model, name, revision=revision), str):
        return cached
    may_be_newer = revision and model == PIPER_VOICES  # Voices are added upstream.
    if may_be_newer and cached:  # The client has noted that the revision lacks it.
        return _download(model, name, None)
    try:
        # One request first, since the client would try an unreachable hub six times.
        timeout = httpx2.Timeout(constants.HF_HUB_ETAG_TIMEOUT, connect=3)
        client.get_session().head(client.hf_hub_url(model, name, revision=revision), timeout=timeout)
        return client.hf_hub_download(model, name, revision=revision)
    except errors.RemoteEntryNotFoundError:
        if not may_be_newer:
            raise
    except errors.RevisionNotFoundError:
        if not revision:
            raise
        log.warning("The hub no longer has revision %s of %s, so its newest is used", revision, model)
    except (OSError, httpx2.HTTPError):
        # The first release downloaded whatever was newest. Offline, that has to do.
        if not isinstance(client.try_to_load_from_cache(model, name), str):
            raise
    return _download(model, name, None)


def check_download(file: Path, every_byte: bool = False) -> None:
    """Its format is quick to check. The hub's client links a large file to one named by its SHA-256."""
    try:
        if every_byte:
            if file.is_symlink() and file.readlink().match(f"blobs/{'?' * 64}"):
                with file.open("rb") as stream:
                    if hashlib.file_digest(stream, "sha256").hexdigest() != file.readlink().name:
                        raise ValueError("its checksum is wrong")
        elif file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.suffix == ".safetensors":
            safe_open(file, "numpy")
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"{file} is damaged ({error}). Delete {file.resolve()} and run again.") from error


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
