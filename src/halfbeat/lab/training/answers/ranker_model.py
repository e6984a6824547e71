"""The ranker in torch, for training. `documents.ranker` runs the same arithmetic."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import BertForSequenceClassification

from halfbeat.documents.ranker import RankerInput
from halfbeat.lab.training.int8 import Int8Matrix
from halfbeat.runtime import hub

RANK, PADDED_TO = 32, 8


class LowRankLinear(nn.Module):
    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.int8: Int8Matrix | None = None
        self.down = nn.Parameter(torch.randn(RANK, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, RANK))

    def forward(self, x: Tensor) -> Tensor:
        frozen = self.int8.linear(x) + self.base.bias if self.int8 else self.base(x)
        return torch.as_tensor(frozen + x @ self.down.T @ self.up.T)


class RankerModule(nn.Module):
    def __init__(self, model: str, labels: int) -> None:
        super().__init__()
        config, _ = (hub.model_file(model, name) for name in ("config.json", "model.safetensors"))
        stock: Any = BertForSequenceClassification.from_pretrained(
            config.parent,
            attn_implementation="eager",  # In bf16 on a CPU, it is the fastest.
        )
        stock.eval().requires_grad_(False)
        self.bert, self.score = stock.bert, stock.classifier.requires_grad_(True)
        for name, layer in list(self.bert.encoder.named_modules()):
            if isinstance(layer, nn.Linear):
                self.bert.encoder.set_submodule(name, LowRankLinear(layer))
        segments = self.bert.embeddings.token_type_embeddings
        # Each segment starts as the stock one of its side of the pair.
        segments.weight = nn.Parameter(segments.weight[[0, 1, 0, 0, 1, 0, 1]])
        self.heads = nn.Linear(stock.config.hidden_size, labels)
        nn.init.zeros_(self.heads.weight)
        self.prior_weight = nn.Parameter(torch.tensor(0.4))
        with torch.no_grad():  # The stock logits run from -11 to 11, which is far too sure.
            self.score.weight *= 0.4
            self.score.bias.fill_(1.0)

    def compile_in_8_bits(self) -> None:
        """It needs a C++ compiler."""
        for layer in self.modules():
            if isinstance(layer, LowRankLinear):
                layer.int8 = Int8Matrix.of(layer.base.weight)
        for block in self.bert.encoder.layer:
            block.compile(dynamic=True)

    def forward(self, pairs: Sequence[RankerInput]) -> tuple[Tensor, Tensor]:
        """A score for each pair, and the heads' logits for each of its tokens."""
        tokens, segments = (
            pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
            for rows in zip(*((pair.tokens, pair.segments) for pair in pairs), strict=True)
        )
        # Few shapes, since each new one has its kernels prepared.
        tokens, segments = (pad(each, (0, -each.shape[1] % PADDED_TO)) for each in (tokens, segments))
        states = self.bert(tokens, attention_mask=tokens != 0, token_type_ids=segments)
        return self.score(states.pooler_output)[:, 0].float(), self.heads(states.last_hidden_state).float()

    def trained(self) -> dict[str, nn.Parameter]:
        """By their names in a weight file."""
        named = {
            name.removeprefix("bert."): each for name, each in self.named_parameters() if each.requires_grad
        }
        return {"segments": named.pop("embeddings.token_type_embeddings.weight"), **named}
