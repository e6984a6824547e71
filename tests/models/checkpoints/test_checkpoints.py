import json
import shutil
from functools import cache

import jsonschema
import numpy as np
import pytest
from tiny_checkpoints import PATTERNS, expected_logits, write_checkpoint

import halfbeat
from halfbeat.errors import ModelError, SettingError, WindowError
from halfbeat.models.catalog import Catalog
from halfbeat.models.checkpoints.backend import DiffusionModel
from halfbeat.models.checkpoints.unmasking import MASKS_BEYOND, STRETCH, surest
from halfbeat.models.generation.passes import PassOptions
from halfbeat.models.generation.sampling import GREEDY
from halfbeat.models.interface import Draft, Message, Request, Text, gather
from halfbeat.models.planner.kv_cache import Cache, KvBuffer
from halfbeat.runtime.scheduler import Cancelled, Job
from halfbeat.settings import MODERNBERT, Compute, OpenCheckpoint, load_settings
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.tools import Tool

each_family = pytest.mark.parametrize("name", PATTERNS)
HELLO = (Message("system", "Be brief."), Message("user", "Hi"))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkpoints")
    return cache(lambda name: (root / name, write_checkpoint(name, root / name)))


@pytest.fixture
def opened(written):
    def opened(name, precision="fp32", **settings):
        checkpoint = OpenCheckpoint(model=str(written(name)[0]), **settings)
        return DiffusionModel(name, checkpoint, Compute(device="cpu", precision=precision))

    return opened


@pytest.fixture
def fed(monkeypatch):
    """Each pass's tokens and the logits that it gave."""
    passes, run = [], KvBuffer.run

    def noted(buffer, tokens, *rest):
        logits, states = run(buffer, tokens, *rest)
        passes.append((list(tokens), logits.copy()))
        return logits, states

    monkeypatch.setattr(KvBuffer, "run", noted)
    return passes


def first_tokens(model, count):
    (passes := model.passes(PassOptions())).read(model.prompt(HELLO, "assistant"))
    tokens = (token for token in passes.line(GREEDY, lambda _: True) if isinstance(token, int))
    return [next(tokens) for _ in range(count)]


def plain_loop(name, network, prompt, mask, spelled, count):
    """One token in each pass, the surest, with no cache."""
    block, ends_with_prompt, _ = PATTERNS[name]
    canvas = list(prompt)
    while len(canvas) < len(prompt) + count:
        canvas += [mask] * (
            STRETCH if not block else block if ends_with_prompt else block - len(canvas) % block
        )
        while mask in canvas[: len(prompt) + count]:
            logits = expected_logits(
                name, network, canvas + [mask] * (0 if block else MASKS_BEYOND), len(prompt)
            )
            logits[:, mask] = -1e9
            logits, first = logits[:, : len(spelled)], canvas.index(mask)
            end = next(
                (at for at in range(first, len(canvas)) if canvas[at] != mask and not spelled[canvas[at]]),
                None,
            )
            masked = [at for at in range(len(canvas))[:end] if canvas[at] == mask]
            place = min(masked, key=lambda at: np.exp(logits[at] - logits[at].max()).sum())
            canvas[place] = int(logits[place].argmax())
    return canvas[len(prompt) :][:count]


@each_family
def test_cached_unmasking_gives_the_tokens_of_a_plain_loop_over_transformers(name, opened, written):
    model = opened(name, threshold=1)
    prompt, mask = model.prompt(HELLO, "assistant"), model.tokens.id_of(model.model.family.mask)
    expected = plain_loop(name, written(name)[1], prompt, mask, model.tokens.pieces, 40)
    assert first_tokens(model, 40) == expected
    assert first_tokens(model, 40) == expected  # Now from the kept prompt.


@each_family
@pytest.mark.parametrize(
    ("precision", "error"), [("fp32", 1e-4), ("int8", 0.25), ("bf16", 0.1), ("fp16", 0.02)]
)
def test_a_pass_agrees_with_transformers(name, precision, error, opened, written, fed):
    model = opened(name, precision, threshold=1e-6)
    first_tokens(model, 1)
    [(canvas, logits)], start = fed, len(model.prompt(HELLO, "assistant"))
    expected = expected_logits(name, written(name)[1], canvas, start)[start : start + len(logits)]
    assert (logits - expected).std() < error * expected.std()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "dream",
            "Be brief.<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n",
        ),
        ("qwen3-mdlm", "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"),
        ("llada", "user<|end_header_id|>\n\nHi<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n"),
        ("modernbert", "[SYS]\nBe brief.\n[/SYS]\n\n[Question]\nHi\n[/Question]\n\n[Answer]\n"),
    ],
)
def test_chat_formats(name, text, opened):
    model = opened(name)
    assert model.tokens.tokenizer.decode(model.prompt(HELLO, "assistant"), False).endswith(text)


@each_family
def test_streaming_skeletons_and_tools(name, opened):
    model = opened(name, threshold=0.05)
    *events, text, done = model.stream(Request(HELLO, max_tokens=12, drafts=True))
    assert (
        isinstance(text, Text) and all(isinstance(event, Draft) for event in events) and "░" in events[0].text
    )
    assert (done.model, text.text) == (name, gather(model.stream(Request(HELLO, max_tokens=12))).text)
    fields = {"size": {"enum": ["small", "large"]}, "paid": {"type": "boolean"}, "count": {"type": "integer"}}
    schema = {"type": "object", "properties": fields, "required": ["size", "paid"]}
    order = (Message("user", "2 large"),)
    request = Request(order, parse_skeleton(schema))
    jsonschema.validate(
        json.loads(request.skeleton.render(gather(model.stream(request)).filled.values)), schema
    )
    tools = Tool("pay", "", {"type": "object", "properties": {"paid": fields["paid"]}}), Tool("go")
    [call] = gather(model.stream(Request(order, tools=tools, tool_required=True))).tool_calls
    assert call.name in ("pay", "go")


def test_only_block_attention_reuses_a_prompt_and_the_approximate_cache_is_optional(opened, fed):
    def cached_again(model):
        return [gather(model.stream(Request(HELLO, max_tokens=2))).done.usage for _ in range(2)][1]

    usage = cached_again(opened("sdar"))
    assert usage.cached_tokens == usage.prompt_tokens // 4 * 4
    assert cached_again(opened("dream")).cached_tokens == 0
    for setting, spared in (("exact", False), ("approximate", True)):
        fed.clear()
        first_tokens(opened("dream", cache=setting, threshold=1), 8)
        assert (len(fed[1][0]) < len(fed[0][0])) == spared


def test_which_masks_are_committed():
    odds, tokens = np.array([[0.6, 0.4], [0.99, 0.01], [0.05, 0.95], [0.8, 0.2]]), [0, 0, 1, 0]

    def rows(lenient=False, least=1, **rule):
        return surest(odds, tokens, OpenCheckpoint(model="", **rule), lenient, least).tolist()

    assert (rows(), rows(threshold=1), rows(least=3), rows(lenient=True)) == (
        [1, 2],
        [1],
        [1, 2, 3],
        [1, 2, 3, 0],
    )
    # The entropies are 0.056, 0.199, 0.500 and 0.673, and the largest of those taken is free.
    assert [len(rows(unmasking="entropy", entropy_bound=bound)) for bound in (0, 0.1, 0.3, 0.8)] == [
        1,
        2,
        3,
        4,
    ]


def test_the_canvas_grows_with_the_answer_and_a_few_passes_fill_it_all(opened, fed, monkeypatch):
    model = opened("qwen3-mdlm", threshold=1e-6)
    first_tokens(model, STRETCH + 1)
    assert [len(canvas) - len(fed[0][0]) for canvas, _ in fed] == [0, STRETCH]
    fed.clear()
    monkeypatch.setattr("halfbeat.models.generation.passes.Passes.left", 1)
    first_tokens(opened("qwen3-mdlm", threshold=1), STRETCH)
    assert len(fed) == 1


def test_the_window_and_a_cancelled_job(opened):
    model = opened("sdar", window=100)
    with pytest.raises(WindowError, match="sdar holds 100"):
        gather(model.stream(Request((Message("user", "word " * 30),))))
    (request := Request(HELLO)).job.cancel()
    with pytest.raises(Cancelled):
        gather(model.stream(request))
    assert gather(model.stream(Request(HELLO))).done.usage.completion_tokens <= 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "llada2_moe", "architectures": ["LLaDA2MoeModelLM"]}, "llada2_moe LLaDA2MoeModelLM"),
        ({"alibi": True}, "sets alibi"),
        ({"rope_scaling": {"type": "yarn"}}, "sets rope_scaling"),
        ({"n_layers": 4}, "has no model.transformer.blocks.3"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(change, message, written, tmp_path):
    config = shutil.copytree(written("llada")[0], tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        DiffusionModel("x", OpenCheckpoint(model=str(config.parent)), Compute())


def test_a_checkpoint_is_named_in_settings_or_by_its_folder(written, tmp_path, monkeypatch):
    shutil.copytree(written("sdar")[0], tmp_path / "weights")
    (tmp_path / "halfbeat.toml").write_text('[checkpoints.mine]\nmodel = "weights"\n')
    monkeypatch.setenv("HALFBEAT_PRECISION", "FP32")
    model = Catalog(load_settings(tmp_path / "halfbeat.toml")).backend("mine")
    assert (model.name, model.model.decoder.precision) == ("mine", "fp32")
    result = halfbeat.fill_in_detail("SIZE: [small | large]", "A large one", model=str(tmp_path / "weights"))
    assert result.filled_by == {"SIZE": str(tmp_path / "weights")}
    monkeypatch.setenv("HALFBEAT_PRECISION", "fp8")
    with pytest.raises(SettingError, match="HALFBEAT_PRECISION"):
        Compute().in_force()


def test_published_modernbert_weights_fill_a_mask_in_8_bits():
    model = DiffusionModel("bert", OpenCheckpoint(model=MODERNBERT), Compute(device="cpu", precision="int8"))
    tokens = model.tokens.tokenizer.encode("The capital of France is").ids[:-1]
    tokens += [model.tokens.id_of("[MASK]"), *model.tokens.encode("."), model.tokens.id_of("[SEP]")]
    buffer, count = KvBuffer(model.model.decoder, Cache(), len(tokens)), len(tokens)
    logits, _ = buffer.run(tokens, range(count), np.ones((count, count), bool), [count - 3], Job())
    assert model.tokens.pieces[logits.argmax()] == b" Paris"
