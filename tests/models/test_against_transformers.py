"""Each hand-written graph agrees with the reference implementation of its model."""

import numpy as np
import pytest
import torch
from decodings import decoded
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
    WhisperFeatureExtractor,
)

from halfbeat.documents.embedder import Embedder
from halfbeat.models.generation.branches import logits_after
from halfbeat.models.generation.passes import PassOptions
from halfbeat.models.interface import Message
from halfbeat.models.planner.backend import Planner
from halfbeat.models.worker.backend import SHIPPED_ADAPTER
from halfbeat.models.worker.canvas import Canvas, question_slot
from halfbeat.models.worker.modernbert import COPY_WIDTH, EXITS, ModernBert
from halfbeat.runtime import hub, scheduler
from halfbeat.runtime.graphs import Graph
from halfbeat.runtime.network import Network
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import MINILM, MODERNBERT, SMOLLM
from halfbeat.speech.hearing.whisper_graphs import mel_filters, power_spectrogram


def folder_of(model):
    return hub.model_file(model, "model.safetensors").parent


def correlation(ours, theirs):
    return np.corrcoef(np.ravel(ours), np.ravel(theirs))[0, 1]


@pytest.mark.parametrize("scaling", ["tensor", "token"])
def test_an_int8_product_is_exact_where_nothing_is_rounded(scaling):
    """Every value is at an end of its range, which also overflows if this processor's limit is wrong."""
    random, graph = np.random.default_rng(0), Graph()
    weight = (random.choice([-1, 1], (8, 64)) * np.arange(1, 9)[:, None]).astype(np.float32)
    x, bias = random.choice([0, 3], (4, 64)).astype(np.float32), np.arange(8, dtype=np.float32)
    if scaling != "tensor":  # With one scale for all, the large token would flatten the others.
        x[0] *= 1_000
    model = graph.finish(graph.linear(graph.input("x", 2), weight, bias, scaling))
    (product,) = Network(model.SerializeToString(), 1).run_now({"x": x})
    np.testing.assert_allclose(product, x @ weight.T + bias, rtol=1e-4, atol=0.05)


@pytest.mark.parametrize("exact", [True, False], ids=["fp32", "int8"])
@torch.no_grad()
def test_the_worker_with_its_adapter_past_the_local_window(exact, monkeypatch):
    monkeypatch.setattr(scheduler, "weight_limit", lambda: 63)  # Every processor can round to this.
    ours = ModernBert(MODERNBERT, SHIPPED_ADAPTER, exact)
    theirs = AutoModelForMaskedLM.from_pretrained(folder_of(MODERNBERT), dtype=torch.float32)
    adapter = {k: torch.tensor(v) for k, v in TrainedWeights.load(SHIPPED_ADAPTER, "worker").tensors.items()}
    for name in (name.removesuffix(".up") for name in adapter if name.endswith(".up")):
        theirs.get_submodule(name).weight += adapter[f"{name}.up"] @ adapter[f"{name}.down"]
    source = "The ferry to Skye leaves at 9 am. " + " ".join(
        f"Bus {n} stops at gate {n + 3}." for n in range(12)
    )
    canvas = Canvas(ours.vocabulary, source, [question_slot("When does the ferry leave?")])
    (tail, (gap,)), candidates = canvas.tail(), sorted(set(canvas.source_tokens))
    hidden = theirs.model(torch.tensor([canvas.head + tail])).last_hidden_state[0]
    masked, copy = hidden[len(canvas.head) :][gap], f"copy{EXITS[-1]}"
    logits = theirs.decoder(theirs.head(masked))[:, candidates]
    query = adapter[f"{copy}.query.weight"] @ masked[0] + adapter[f"{copy}.query.bias"]
    keys = hidden[: len(canvas.source_tokens) + 1] @ adapter[f"{copy}.key.weight"].T
    pointers = (keys * query).view(-1, 2, COPY_WIDTH).mean(-1).T
    reader = ours.reader(canvas, Job())
    for _ in ("the whole canvas", "its tail against the cached head"):
        *_, look = reader.looks(candidates)
        for found, expected in ((look.logits[0], logits.numpy()), (look.pointers[0], pointers.numpy())):
            if exact:
                np.testing.assert_allclose(found, expected, atol=0.01)
            assert np.sqrt(np.mean((found - expected) ** 2)) < expected.std() / 4
        assert look.pointers[0].argmax(-1).tolist() == pointers.argmax(-1).tolist()


@torch.no_grad()
def test_the_planner_across_a_cache_boundary():
    planner = Planner()
    messages = [Message("system", "Be brief."), Message("user", "What is the capital of France?")]
    prompt = planner.prompt(messages, "assistant")
    hub.model_file(SMOLLM, "tokenizer_config.json")
    tokenizer = AutoTokenizer.from_pretrained(folder_of(SMOLLM))
    turns = [{"role": message.role, "content": message.text} for message in messages]
    assert prompt == tokenizer.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]
    theirs = AutoModelForCausalLM.from_pretrained(folder_of(SMOLLM), dtype=torch.float32)
    expected = theirs(torch.tensor([prompt])).logits[0, -1].numpy()
    (passes := planner.passes(PassOptions())).read(prompt[:10])
    logits = decoded(passes, logits_after(tuple(prompt[10:])))
    assert logits.argmax() == expected.argmax()
    assert correlation(logits, expected) > 0.99


@torch.no_grad()
def test_the_embedder():
    text = "Guests must sign in at the front desk."
    hub.model_file(MINILM, "tokenizer_config.json")
    ours = Embedder()(text, Job())
    tokens = AutoTokenizer.from_pretrained(folder_of(MINILM))(text, return_tensors="pt")
    assert correlation(ours, AutoModel.from_pretrained(folder_of(MINILM))(**tokens)[0].mean(1)) > 0.99


def test_whispers_spectrogram(caller):
    samples = caller("How much is a day pass?").at(16_000).samples
    decades = np.log10((power_spectrogram(samples, 30) @ mel_filters(80).T).clip(min=1e-10))
    expected = WhisperFeatureExtractor()(samples, sampling_rate=16_000).input_features[0].T
    np.testing.assert_allclose(decades.clip(min=decades.max() - 8)[0] / 4 + 1, expected, atol=2e-3)
