"""The open diffusion models that can be run: each family's attention, shift, mask, names and chat format."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from halfbeat.errors import ModelError
from halfbeat.runtime import hub


@dataclass(frozen=True)
class ChatFormat:
    """What stands around a message. `<|...|>` is a control token, and the rest is text."""

    opens: str = "<|im_start|>{role}\n"
    closes: str = "<|im_end|>\n"
    start: str = ""
    reply: str = ""  # Opens the reply that is being written.
    roles: Mapping[str, str] = field(default_factory=dict)
    stop: str = ""  # Ends a reply, where no control token does.


@dataclass(frozen=True)
class Names:
    """Of tensors, without `.weight`. Those of a layer follow `layer`. Several are joined side by side."""

    embeddings: str = "model.embed_tokens"
    layer: str = "model.layers.{}."
    first_norm: str = "input_layernorm"
    attention: tuple[str, ...] = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
    mixed: str = "self_attn.o_proj"
    second_norm: str = "post_attention_layernorm"
    widen: tuple[str, ...] = ("mlp.gate_proj", "mlp.up_proj")
    narrow: str = "mlp.down_proj"
    last_norm: str = "model.norm"
    head: str = "lm_head"
    head_norms: tuple[str, ...] = ()  # Of each query and key.


@dataclass(frozen=True)
class Family:
    mask: str = ""  # The mask token.
    # Attention is two-way inside a block and causal between them. None: all see all.
    block: int | None = None
    blocks_end_with_prompt: bool = False  # Else they are counted from its start.
    shifted: bool = False  # A place's token is predicted at the place before it.
    chat: ChatFormat = ChatFormat()
    names: Names = Names()
    keys: Mapping[str, str] = field(default_factory=dict)  # Llama's config keys, as this family spells them.
    requires: Mapping[str, Any] = field(
        default_factory=lambda: {"hidden_act": "silu", "use_sliding_window": False}
    )
    bert: bool = False  # Centred norms, GELU, local layers and a layer before the head.


LLAMA = Family()
_QWEN3 = Names(head_norms=("self_attn.q_norm", "self_attn.k_norm"))
_A2D = Family("<|mask|>", blocks_end_with_prompt=True)
A2D_BLOCK = 32
# By the config's `model_type`.
FAMILIES = {
    "llada": Family(
        "<|mdm_mask|>",
        chat=ChatFormat("<|start_header_id|>{role}<|end_header_id|>\n\n", "<|eot_id|>", "<|startoftext|>"),
        names=Names(
            embeddings="model.transformer.wte",
            layer="model.transformer.blocks.{}.",
            first_norm="attn_norm",
            attention=("q_proj", "k_proj", "v_proj"),
            mixed="attn_out",
            second_norm="ff_norm",
            widen=("ff_proj", "up_proj"),
            narrow="ff_out",
            last_norm="model.transformer.ln_f",
            head="model.transformer.ff_out",
        ),
        keys={
            "hidden_size": "d_model",
            "num_attention_heads": "n_heads",
            "num_key_value_heads": "n_kv_heads",
            "num_hidden_layers": "n_layers",
            "max_position_embeddings": "max_sequence_length",
            "tie_word_embeddings": "weight_tying",
        },
        requires={"block_type": "llama", "activation_type": "silu", "layer_norm_type": "rms", "rope": True}
        | dict.fromkeys(
            ("alibi", "scale_logits", "input_emb_norm", "attention_layer_norm", "clip_qkv"), False
        ),
    ),
    "dream": Family("<|mask|>", shifted=True),
    "sdar": Family("<|MASK|>", block=4, names=_QWEN3),
    "a2d-qwen2": _A2D,
    "a2d-qwen3": replace(_A2D, names=_QWEN3, chat=ChatFormat(reply="<think>\n\n</think>\n\n")),
    "modernbert": Family(
        "[MASK]",
        chat=ChatFormat(
            "[{role}]\n",
            "\n[/{role}]\n\n",
            roles={"system": "SYS", "user": "Question", "assistant": "Answer"},
            stop="[/Answer]",
        ),
        names=Names(
            embeddings="model.embeddings.tok_embeddings",
            first_norm="attn_norm",
            attention=("attn.Wqkv",),
            mixed="attn.Wo",
            second_norm="mlp_norm",
            widen=("mlp.Wi",),
            narrow="mlp.Wo",
            last_norm="model.final_norm",
            head="decoder",
        ),
        keys={"rms_norm_eps": "norm_eps"},
        requires={"hidden_activation": "gelu", "classifier_activation": "gelu"},
        bert=True,
    ),
}


def described(model: str, block: int | None = None) -> tuple[Family, dict[str, Any]]:
    """A checkpoint's family, and its config with Llama's keys. `block` overrules the family's."""
    try:
        config = dict(json.loads(hub.model_file(model, "config.json").read_text("utf-8-sig")))
    except (ValueError, TypeError) as error:
        raise ModelError(f"The config.json of {model} is not a JSON object. Download it again.") from error
    if not (family := FAMILIES.get(kind := str(config.get("model_type")).lower())):
        architecture = " ".join(map(str, config.get("architectures") or []))
        raise ModelError(
            f"{model} is of an unknown architecture: {config.get('model_type')} {architecture}".rstrip()
            + f". These can be run: {', '.join(FAMILIES)}."
        )
    for key, usual in {**family.requires, "rope_scaling": False}.items():
        if (config.get(key, usual) or False) != usual:
            raise ModelError(f"{model} sets {key} to {config[key]!r}, which is not supported.")
    if kind.startswith("a2d"):  # Its two conversions have the same config, and differ only in name.
        family = replace(family, block=A2D_BLOCK if re.search("(?i)bd3lm", model) else None)
    elif family.block:
        family = replace(family, block=config.get("block_size") or family.block)
    renamed = {ours: config[theirs] for ours, theirs in family.keys.items() if theirs in config}
    return replace(family, block=block or family.block), config | renamed
