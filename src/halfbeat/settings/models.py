"""Which models are used, where they run, and how a request is routed among them."""

import os
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator

from halfbeat.errors import SettingError
from halfbeat.settings.section import ADDRESS, Section, Variable

WHISPER, MULTILINGUAL_WHISPER = "openai/whisper-base.en", "openai/whisper-base"
MODERNBERT = "answerdotai/ModernBERT-base"
SMOLLM = "HuggingFaceTB/SmolLM2-360M-Instruct"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Models(Section):
    ears: str = WHISPER
    embedder: str = MINILM
    ranker: str = CROSS_ENCODER
    ranker_adapter: Path | None = None
    worker: str = MODERNBERT
    adapter: Path | None = None
    answer_adapter: Path | None = None
    turn_adapter: Path | None = None
    planner: str = SMOLLM
    drafter: Path | None = None  # None: the shipped one, if it fits the planner.
    voice: str = "default"


class Compute(Section):
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "int8", "bf16", "fp16", "fp32"] = "auto"

    def in_force(self) -> "Compute":
        """With HALFBEAT_DEVICE and HALFBEAT_PRECISION, which overrule the file."""
        asked = self
        for name in type(self).model_fields:
            if given := os.environ.get(variable := f"HALFBEAT_{name.upper()}"):
                try:
                    asked = asked.updated({name: given.strip().lower()})
                except SettingError as error:
                    raise SettingError(f"{variable}: {error}") from error
        return asked


class OpenCheckpoint(Section):
    """An open diffusion model, run here."""

    model: str  # A hub name or a folder.
    window: int | None = Field(None, gt=0)  # None: the one in its config.
    block: int | None = Field(None, ge=1, le=256)  # None: its family's attention pattern.
    unmasking: Literal["confidence", "entropy"] = "confidence"
    threshold: float = Field(0.9, gt=0, le=1)
    entropy_bound: float = Field(0.1, ge=0)
    cache: Literal["exact", "approximate"] = "exact"


class Price(Section):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Endpoint(Section):
    """A model behind an OpenAI-compatible API."""

    base_url: str
    model: str | None = None  # Its name there, if that is not its name here.
    api_key_env: Variable | None = None
    window: int | None = Field(None, gt=0)
    price: Price | None = None  # None: the published one.
    dialect: Literal["openai", "mercury"] | None = None  # None: Mercury's at Inception's own address.
    json_schema: bool | None = None  # Whether it honours `response_format`. None: found out by trying.
    tools: bool = True
    infill: bool = False  # Whether its /completions takes a `suffix`. Mercury's dialect has its own route.
    timeout_s: float = Field(300, gt=0, le=86_400)  # For a whole reply.
    extra_body: dict[str, JsonValue] = Field(
        default_factory=dict
    )  # Sent with every request, under the request's own fields.

    @property
    def speaks_mercury(self) -> bool:
        at_inception = urlsplit(self.base_url).hostname == "api.inceptionlabs.ai"
        return self.dialect == "mercury" if self.dialect else at_inception

    @field_validator("base_url")
    @classmethod
    def _is_an_address(cls, given: str) -> str:
        url = urlsplit(given := given.strip().rstrip("/"))
        if "@" in url.netloc or "?" in given or "#" in given:
            raise ValueError("it cannot hold a password or a query. Name the key's variable in api_key_env")
        if not ADDRESS.fullmatch(given) or url.port == 0:  # Reading the port checks its range.
            raise ValueError("give an address like http://127.0.0.1:8080/v1")
        if url.path.endswith("/completions"):
            raise ValueError("end it before /chat/completions, as in http://127.0.0.1:8080/v1")
        return given


class Routing(Section):
    profile: Path | None = None
    prefer: Literal["quality", "cost", "speed"] = "quality"
    cool_down_s: float = Field(30, ge=0)
    local_dollars_per_hour: float = Field(0.10, ge=0)
