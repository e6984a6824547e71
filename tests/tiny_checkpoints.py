"""Tiny random checkpoints in each family's published layout, and transformers' networks for them."""

import json
import re
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    LlamaConfig,
    LlamaForCausalLM,
    ModernBertConfig,
    ModernBertForMaskedLM,
    Qwen2Config,
    Qwen2ForCausalLM,
    Qwen3Config,
    Qwen3ForCausalLM,
)

SHAPE = {
    "vocab_size": 272,  # More than the tokenizers have, as in the published models.
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "max_position_embeddings": 2_048,
}
QWEN = SHAPE | {"num_key_value_heads": 2, "rms_norm_eps": 1e-6, "rope_theta": 1e6, "hidden_act": "silu"}
CHATML = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
LLADA_NAMES = {
    "model.embed_tokens": "model.transformer.wte",
    "model.norm": "model.transformer.ln_f",
    "lm_head": "model.transformer.ff_out",
    "model.layers": "model.transformer.blocks",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ff_norm",
    "self_attn.o_proj": "attn_out",
    "self_attn.": "",
    "mlp.gate_proj": "ff_proj",
    "mlp.up_proj": "up_proj",
    "mlp.down_proj": "ff_out",
}
# Each with the size of its attention blocks, whether they end with the prompt, and its shift.
PATTERNS = {
    "llada": (None, False, 0),
    "dream": (None, False, 1),
    "sdar": (4, False, 0),
    "qwen3-mdlm": (None, False, 0),
    "qwen3-bd3lm": (32, True, 0),
    "modernbert": (None, False, 0),
}


def _parts(name):
    """The network, the config as published, and the control tokens, of which the last is the mask."""
    if name == "llada":
        config = {"model_type": "llada", "d_model": 64, "n_heads": 4, "n_kv_heads": 4, "n_layers": 3}
        config |= {
            "max_sequence_length": 2_048,
            "weight_tying": False,
            "rope_theta": 5e5,
            "rms_norm_eps": 1e-5,
        }
        config |= {
            "block_type": "llama",
            "activation_type": "silu",
            "rope": True,
            "alibi": False,
            "clip_qkv": None,
        }
        network = LlamaForCausalLM(LlamaConfig(**SHAPE, rope_theta=5e5, rms_norm_eps=1e-5))
        marks = ["<|startoftext|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>", "<|mdm_mask|>"]
        return network, config | {"mask_token_id": 260}, marks
    if name == "dream":
        config = QWEN | {"tie_word_embeddings": False}
        return (
            Qwen2ForCausalLM(Qwen2Config(**config)),
            config | {"model_type": "Dream"},
            [*CHATML, "<|mask|>"],
        )
    if name == "modernbert":
        config = SHAPE | {"norm_eps": 1e-5, "local_attention": 8, "global_attn_every_n_layers": 3}
        config |= {"global_rope_theta": 16e4, "local_rope_theta": 1e4, "pad_token_id": 256}
        network = ModernBertForMaskedLM(ModernBertConfig(**config))
        return network, config | {"model_type": "modernbert"}, ["[PAD]", "[SEP]", "[MASK]"]
    config = QWEN | {"head_dim": 32, "tie_word_embeddings": name != "sdar"}
    kind, mask = ("sdar", "<|MASK|>") if name == "sdar" else ("a2d-qwen3", "<|mask|>")
    return Qwen3ForCausalLM(Qwen3Config(**config)), config | {"model_type": kind}, [*CHATML, mask]


def write_checkpoint(name: str, folder: Path):
    torch.manual_seed(0)
    network, config, marks = _parts(name)
    for key, weight in network.named_parameters():
        weight.data = torch.randn_like(weight) * (0.3 if weight.ndim == 1 else 0.12) + ("norm" in key)
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    tensors = {key: weight.data for key, weight in network.named_parameters()}
    if name == "llada":
        old = "|".join(map(re.escape, LLADA_NAMES))
        tensors = {
            re.sub(old, lambda found: LLADA_NAMES[found[0]], key): value for key, value in tensors.items()
        }
    if name in ("llada", "dream", "sdar"):
        homes = {key: f"model-0000{at % 2 + 1}-of-00002.safetensors" for at, key in enumerate(tensors)}
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    else:
        homes = dict.fromkeys(tensors, "model.safetensors")
    for home in set(homes.values()):
        save_file({key: value for key, value in tensors.items() if homes[key] == home}, folder / home)
    _write_tokenizer(folder, marks, older=name in ("dream", "sdar"))
    return network.eval()


def _write_tokenizer(folder, marks, older):
    vocabulary = {piece: number for number, piece in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    if older:
        added = {str(number): {"content": mark, "special": True} for number, mark in enumerate(marks, 256)}
        (folder / "vocab.json").write_text(json.dumps(vocabulary))
        (folder / "merges.txt").write_text("#version: 0.2\n")
        about = {"added_tokens_decoder": added, "tokenizer_class": "DreamTokenizer"}
        remote = {"auto_map": {"AutoTokenizer": ["tokenization_dream.DreamTokenizer", None]}}
        (folder / "tokenizer_config.json").write_text(json.dumps(about | remote))
        (folder / "tokenization_dream.py").write_text("raise SystemExit('Remote code was run.')")
        return
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    tokenizer.add_special_tokens(marks)
    tokenizer.save(str(folder / "tokenizer.json"))


@torch.no_grad()
def expected_logits(name, network, canvas, prompt_length):
    """For each place of the canvas, with nothing cached."""
    block, ends_with_prompt, shift = PATTERNS[name]
    tokens, count = torch.tensor([canvas]), len(canvas)
    if name == "modernbert":
        return network(tokens).logits[0].numpy()
    padding = -prompt_length % block if ends_with_prompt else 0
    blocks = [(place + padding) // (block or count) for place in range(count)]
    allowed = torch.tensor([[theirs <= ours for theirs in blocks] for ours in blocks])
    logits = network(tokens, attention_mask=torch.where(allowed, 0.0, -1e9)[None, None]).logits[0]
    return logits.roll(shift, 0).numpy()
