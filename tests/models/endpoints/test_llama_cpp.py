"""A real llama.cpp server, with the planner's weights and a chat template that insists on alternation."""

import json
import shutil
import socket
import subprocess
from contextlib import suppress

import gguf
import httpx2
import pytest
from safetensors import safe_open
from waiting import eventually

from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Message, Request, ToolCall, gather
from halfbeat.runtime import hub
from halfbeat.settings import SMOLLM, Settings
from halfbeat.skeleton.tools import Tool

pytestmark = pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server on PATH")
TEMPLATE = r"""
{%- set turns = namespace(count=0) -%}
{%- if tools -%}
  {{- "<|im_start|>system\nFunctions: " ~ tools | tojson ~ "<|im_end|>\n" -}}
{%- endif -%}
{%- for message in messages -%}
  {%- if message.role in ("user", "assistant") and not message.tool_calls -%}
    {%- if (message.role == "user") != (turns.count % 2 == 0) -%}
      {{- raise_exception("Conversation roles must alternate user/assistant/user/assistant/...") -}}
    {%- endif -%}
    {%- set turns.count = turns.count + 1 -%}
  {%- endif -%}
  {{- "<|im_start|>" ~ ("user" if message.role == "tool" else message.role) ~ "\n" -}}
  {{- message.content or "" -}}
  {%- for call in message.tool_calls or [] -%}
    {{- '<tool_call>\n{"name": "' ~ call.function.name ~ '", "arguments": ' -}}
    {{- call.function.arguments | tojson ~ "}\n</tool_call>" -}}
  {%- endfor -%}
  {{- "<|im_end|>\n" -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- "<|im_start|>assistant\n" -}}{%- endif -%}
"""
CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Paris"]}}, "required": ["city"]}


def write_gguf(path):
    config, tokenizer = (
        json.loads(hub.model_file(SMOLLM, name).read_text("utf-8"))
        for name in ("config.json", "tokenizer.json")
    )
    file, heads = gguf.GGUFWriter(path, "llama"), {"q": "num_attention_heads", "k": "num_key_value_heads"}
    file.add_context_length(config["max_position_embeddings"])
    file.add_embedding_length(config["hidden_size"])
    file.add_feed_forward_length(config["intermediate_size"])
    file.add_block_count(config["num_hidden_layers"])
    file.add_head_count(config[heads["q"]])
    file.add_head_count_kv(config[heads["k"]])
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])
    file.add_rope_freq_base(config["rope_theta"])
    vocabulary, controls = tokenizer["model"]["vocab"], {each["id"] for each in tokenizer["added_tokens"]}
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(sorted(vocabulary, key=vocabulary.get))
    kinds = gguf.TokenType
    file.add_token_types([kinds.CONTROL if at in controls else kinds.NORMAL for at in range(len(vocabulary))])
    file.add_token_merges(tokenizer["model"]["merges"])
    file.add_eos_token_id(config["eos_token_id"])
    file.add_chat_template(TEMPLATE)
    weights_file = hub.model_file(SMOLLM, "model.safetensors")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(weights_file, "torch") as weights:
        for name in weights.keys():  # noqa: SIM118
            weight = weights.get_tensor(name)
            if count := config.get(heads.get(name.removesuffix("_proj.weight")[-2:].removeprefix("."))):
                # llama.cpp rotates neighbouring rows together, and transformers each head's two halves.
                weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
            kind = gguf.GGMLQuantizationType.Q8_0 if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
            stored = gguf.quantize(weight.float().numpy(), kind)
            file.add_tensor(names.get_name(name, (".weight",)), stored, raw_dtype=kind)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


@pytest.fixture
def llama(tmp_path):
    write_gguf(model := tmp_path / "planner.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "--model", model, "--host", "127.0.0.1", "--port", str(port), "--offline"]
    command += ["--jinja", "--threads", "1", "--parallel", "1", "--ctx-size", "512", "--no-warmup"]
    with subprocess.Popen(command) as process:

        def is_ready():
            assert process.poll() is None
            with suppress(httpx2.TransportError):
                return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            eventually(is_ready)
            endpoints = {"llama": {"base_url": f"http://127.0.0.1:{port}/v1"}}
            yield Catalog(Settings().updated({"endpoints": endpoints})).backend("llama")
        finally:
            process.terminate()
            model.unlink()


def test_a_two_step_tool_loop_after_a_greeting(llama):
    messages = (
        Message("assistant", "Welcome."),
        # This model was never taught the template's calls, so it is shown one.
        Message("user", "Weather in Oslo?"),
        Message("assistant", "", (ToolCall("get_weather", {"city": "Oslo"}, "call_0"),)),
        Message("tool", "Sun", tool_call_id="call_0"),
        Message("assistant", "Sun."),
        Message("user", "Weather in Paris?"),
    )
    tools = (Tool("get_weather", "The weather in a city.", CITY),)
    first = gather(
        llama.stream(Request(messages, tools=tools, tool_required=True, temperature=0, max_tokens=40))
    )
    [call] = first.tool_calls
    assert (call.name, call.arguments) == ("get_weather", {"city": "Paris"})
    assert "Asked again" in first.done.note
    messages += Message("assistant", "", (call,)), Message("tool", "Fog", tool_call_id=call.id)
    second = gather(llama.stream(Request(messages, tools=tools, temperature=0, max_tokens=12)))
    assert "fog" in second.text.lower() and "Asked again" not in second.done.note
