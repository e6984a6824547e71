"""An open diffusion checkpoint as a backend."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from halfbeat.errors import ModelError
from halfbeat.models.checkpoints.unmasking import LoadedCheckpoint, Unmasking
from halfbeat.models.generation.backend import WritingModel
from halfbeat.models.generation.chat_tokens import ChatTokens
from halfbeat.models.generation.passes import Passes, PassOptions
from halfbeat.models.generation.slots import SlotWriting
from halfbeat.models.interface import Request
from halfbeat.runtime import hub
from halfbeat.runtime.cache import cache_folder, cached_file
from halfbeat.settings import Compute, OpenCheckpoint
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.tools import Tool, choice_of


class DiffusionModel(WritingModel):
    def __init__(self, name: str, settings: OpenCheckpoint, compute: Compute) -> None:
        self.name, self.model = name, LoadedCheckpoint(name, settings, compute)
        family = self.model.family
        self.tokens = ChatTokens(_tokenizer_file(settings.model), family.chat)
        self._mask = self.model.config.get("mask_token_id") or self.tokens.id_of(family.mask)

    def passes(self, options: PassOptions) -> Passes:
        return Unmasking(self.model, options, self._mask, self.tokens.pieces)

    def _chosen_tool(self, passes: Passes, request: Request) -> Tool | None:
        slot = replace(choice_of(request.tools), required=request.tool_required)
        filling = SlotWriting(self.name, self.tokens, passes, request, Skeleton((slot,)))
        name = filling.whole().values[slot.name]
        return next((tool for tool in request.tools if tool.name == name), None)


def _tokenizer_file(model: str) -> Path:
    """Dream and SDAR publish Qwen2's tokenizer in its older form, as three files."""
    with suppress(ModelError):
        return hub.model_file(model, "tokenizer.json")
    files = [hub.model_file(model, name) for name in ("vocab.json", "merges.txt", "tokenizer_config.json")]

    def joined() -> bytes:
        from transformers import Qwen2Tokenizer

        return str(Qwen2Tokenizer.from_pretrained(files[0].parent).backend_tokenizer.to_str()).encode()

    kept = cache_folder("tokenizers") / f"{hub.fingerprint(*files)}.json"
    return cached_file(kept, joined, Path.write_bytes)
