"""A causal model of the Llama family, SmolLM2 among them, with its drafter if it has one."""

import json
from pathlib import Path

from halfbeat.errors import ModelError
from halfbeat.models.generation.pass_costs import PassCosts
from halfbeat.models.planner.decoder import Decoder, GraphDecoder
from halfbeat.models.planner.drafter import SHIPPED_DRAFTER, Drafter, is_for
from halfbeat.runtime import hub, scheduler
from halfbeat.runtime.packages import require
from halfbeat.settings import SMOLLM, Compute

# What one more token adds to a pass, as a share of a pass with one.
TOKEN_COSTS = {"avx2": 0.07, "vnni": 0.05, "floats": 0.08, "accelerator": 0.01}


def runs_in_torch(asked: Compute) -> bool:
    """Whether the planner does, on a GPU or in 16 bits. That is refused if torch is not installed."""
    if needed := asked.device in ("cuda", "mps") or asked.precision in ("bf16", "fp16"):
        require("A planner on a GPU or in 16 bits", "torch")
    return needed


class Llama:
    name = "the planner"

    def __init__(self, model: str, drafter: Path | None = None, asked: Compute | None = None) -> None:
        """With no drafter named, the shipped one is used if it was trained for this model."""
        asked = (asked or Compute()).in_force()
        in_torch = runs_in_torch(asked)
        config_file = hub.model_file(model, "config.json")
        config = json.loads(config_file.read_text("utf-8"))
        if config.get("model_type") != "llama" or config.get("rope_scaling") or config.get("attention_bias"):
            raise ModelError(
                f"The planner cannot run {model}. It needs a plain Llama model such as {SMOLLM}. "
                "A diffusion model goes under [checkpoints]."
            )
        self.window: int = config["max_position_embeddings"]
        self.costs = PassCosts()
        weights_file = hub.model_file(model, "model.safetensors")
        self.decoder: Decoder
        if not in_torch:
            exact = asked.precision == "fp32"
            self.decoder = GraphDecoder(config, config_file, weights_file, exact)
            kind = "floats" if exact else "vnni" if scheduler.weight_limit() == 127 else "avx2"
        else:
            from halfbeat.models.checkpoints.transformer import Transformer

            self.decoder = network = Transformer.of_llama(model, asked)
            kind = "floats" if network.device.type == "cpu" else "accelerator"
        self.token_cost = TOKEN_COSTS[kind]
        drafter = drafter or (SHIPPED_DRAFTER if is_for(SHIPPED_DRAFTER, weights_file) else None)
        self.drafter = Drafter(config_file, weights_file, drafter) if drafter else None
