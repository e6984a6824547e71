"""The graphs and padding that a GPU gets, run by ONNX Runtime's CPU provider in the CUDA provider's place."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from realtime_line import PRICE, PRICE_REPLY
from waiting import all_waiting

from halfbeat import Agent
from halfbeat.errors import SettingError
from halfbeat.models.interface import Message, Request, gather
from halfbeat.models.worker.backend import Worker
from halfbeat.models.worker.turn_skeleton import TurnCanvas
from halfbeat.runtime import cuda
from halfbeat.runtime.fixed_shapes import Axes, Padded
from halfbeat.runtime.graphs import Graph
from halfbeat.runtime.network import Network
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Compute
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import Slot
from halfbeat.speech.hearing.whisper_graphs import power_spectrogram
from halfbeat.speech.synthesis.voice import Voice

# Operators that CUDAExecutionProvider has at opsets 13 to 17, by the type of their first input.
# From docs/OperatorKernels.md in ONNX Runtime's repository. Any other would run on the CPU, between copies.
_MOVING = {"Cast", "Concat", "Expand", "Gather", "Reshape", "Shape", "Slice", "Split", "Squeeze", "Unsqueeze"}
_ARITHMETIC = {"Add", "Clip", "Div", "Max", "Mul", "ReduceMax", "Sub", "Range", "Transpose"}
_LAYERS = {"Conv", "ConvTranspose", "LayerNormalization", "MatMul", "MultiHeadAttention", "RotaryEmbedding"}
_FUNCTIONS = {"Cos", "Gelu", "LeakyRelu", "Log", "Pad", "Sin", "Tanh"}
CUDA_KERNELS = {
    TensorProto.FLOAT: _MOVING | _ARITHMETIC | _LAYERS | _FUNCTIONS,
    TensorProto.INT64: _MOVING | _ARITHMETIC,
    TensorProto.FLOAT16: _MOVING,
}
ON_GPU = Compute(device="cuda")


@pytest.fixture(scope="module")
def as_if_on_gpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cuda, "PROVIDER", "CPUExecutionProvider")
        patch.setattr(cuda, "PROVIDER_OPTIONS", {})
        yield Agent(settings={"compute": {"device": "cuda"}, "generation_params": {"seed": 1}})


@pytest.fixture
def passes(monkeypatch):
    """What reaches a GPU's graphs. The worker's and denoiser's results are checked against unpadded ones."""
    seen, plainly, padded = [], Network.run_now, cuda.CudaNetwork.run_now

    def noted(network, inputs, options=None):
        seen.extend([(network, inputs)] if isinstance(network, cuda.CudaNetwork) else [])
        return plainly(network, inputs, options)

    def compared(network, inputs, options=None):
        outputs, frames = padded(network, inputs, options), next(iter(inputs.values())).shape[1]
        if "power" in inputs:  # That padding is heard, as silence.
            return outputs
        real = {"real": np.ones(frames, np.float32)} if network._axes.mask else {}
        for ours, plain in zip(outputs, plainly(network, {**inputs, **real}), strict=True):
            assert_close(ours, plain)
        return outputs

    monkeypatch.setattr(Network, "run_now", noted)
    monkeypatch.setattr(cuda.CudaNetwork, "run_now", compared)
    return seen


def assert_close(ours, plain, share=1e-4):
    assert ours.shape == plain.shape
    np.testing.assert_allclose(ours, plain, rtol=0, atol=share * np.abs(plain).max(initial=0))


def assert_fit_for_cuda(passes, least_graphs):
    networks = {network for network, _ in passes}
    assert len(networks) >= least_graphs
    for network in networks:
        graph = onnx.load(network._session._model_path, load_external_data=False).graph
        types = {each.name: each.type.tensor_type.elem_type for each in graph.input}
        types |= {each.name: each.data_type for each in graph.initializer}
        for node in graph.node:
            if node.op_type == "Constant":  # It becomes a weight.
                types[node.output[0]] = node.attribute[0].t.data_type
                continue
            given = types[node.input[0]]
            assert node.op_type in CUDA_KERNELS[given]
            made = {"Shape": TensorProto.INT64, "Cast": TensorProto.FLOAT}.get(node.op_type, given)
            types |= dict.fromkeys(node.output, made)
    for network, inputs in passes:
        for name, value in inputs.items():
            for axis, length in zip(network._axes.of_input(name), value.shape, strict=False):
                assert axis == "_" or "+" in axis or length == network._axes.fixed(axis, length)


def test_the_worker_answers_and_fills_as_it_does_with_no_padding(as_if_on_gpu, passes):
    assert as_if_on_gpu.ask(PRICE).reply == PRICE_REPLY
    order = Request((Message("user", "Two lattes for Priya Raman, please."),), Skeleton((Slot("customer"),)))
    assert gather(as_if_on_gpu.catalog.worker.stream(order)).filled.values == {"customer": "Priya Raman"}
    model = as_if_on_gpu.catalog.worker._model
    reader = model.reader(TurnCanvas(model.vocabulary, PRICE, (), "", ()), Job())
    assert [len([*reader.looks([900, 901, 902])]) for _ in ("whole", "from memory")] == [3, 3]
    assert passes[-1][1]["memory0"].size
    assert_fit_for_cuda(passes, 4)


def test_a_later_pass_of_the_worker_has_its_memory_padded_in_front():
    axes = Axes({"memory": "_ past", "new": "tokens", "bias": "tokens past+tokens"}, ["tokens"], ["bias"])
    padded = Padded(axes, {"memory0": np.ones((1, 20)), "new": np.ones(3), "bias": np.zeros((3, 23))})
    keys = np.concatenate([padded.inputs["memory0"][0], padded.inputs["new"]])
    assert keys.tolist() == [0] * 12 + [1] * 23 + [0] * 13 == (padded.inputs["bias"][0] == 0).tolist()
    assert padded.trimmed([np.arange(16)])[0].tolist() == [0, 1, 2]


def test_the_voice_says_what_it_says_on_a_cpu(as_if_on_gpu, passes):
    ours, plain = as_if_on_gpu.voice, Voice()
    assert as_if_on_gpu.speak(PRICE).audio().seconds > 1
    assert_fit_for_cuda(passes, 3)
    noise = np.random.default_rng(0).standard_normal((37, ours.denoiser.channels), np.float32)
    text = ours.encoder("həlˈoʊ ðˈɛɹ, ɡˈʊd mˈɔːɹnɪŋ.", 1, np.zeros((99, 2), np.float32), Job())[1][:37]
    block = text, np.zeros((37, 2), np.float32), noise, noise[:0], 4, 1.5, Job()
    latents = plain.denoiser.block(*block)
    assert np.corrcoef(ours.denoiser.block(*block).ravel(), latents.ravel())[0, 1] > 0.99  # That is in int8.
    passes.clear()
    with all_waiting(3) as pool:
        parts = {end: pool.submit(ours.vocoder.render, latents, 3, end, Job()) for end in (30, 31, 33)}
    assert [len(inputs["latent"]) for _, inputs in passes] == [4]
    for end, part in parts.items():
        assert_close(part.result(), plain.vocoder.render(latents, 3, end, Job()))


def test_the_recogniser_hears_and_stacks_passes_of_unlike_lengths(as_if_on_gpu, passes, caller, monkeypatch):
    ears, samples = as_if_on_gpu.ears, caller(PRICE).at(16_000).samples
    assert ears.transcribe(samples, Job()).text == PRICE
    assert_fit_for_cuda(passes, 2)
    work = []
    for count, window in (1, 5), (2, 6), (5, 7):
        heard = ears._encoder.run(Job(), {"power": power_spectrogram(samples[count * 1600 :], window)})
        past = ears._pass(heard, ears._no_past, [*ears._prompt, *range(400, 400 + count)], 0, Job())[3:]
        work.append((heard, past, [*range(500, 501 + count)], 1, Job()))
    passes.clear()
    with all_waiting(3) as pool:
        stacked = [pool.submit(ears._pass, *each) for each in work]
    assert [inputs["tokens"].shape for _, inputs in passes] == [(4, 16)]
    monkeypatch.setattr(ears._decoder, "run", lambda _, inputs: Network.run_now(ears._decoder, inputs))
    for each, result in zip(work, stacked, strict=True):
        for ours, plain in zip(result.result(), ears._pass(*each), strict=True):
            assert_close(ours.clip(-1e3), plain.clip(-1e3))  # Barred tokens' logits would set the scale.


def test_an_install_with_no_cuda_provider_stays_on_the_cpu_and_is_told_what_to_install(monkeypatch, caplog):
    monkeypatch.setattr(cuda, "PROVIDER", "AbsentExecutionProvider")
    assert Worker(compute=ON_GPU).read("How much is a canoe?", "A canoe is $55.", Job()).answer == "$55"
    assert "onnxruntime-gpu" in caplog.text


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_does_not_start_is_an_error_and_not_a_quiet_cpu(monkeypatch):
    monkeypatch.setattr(cuda, "PROVIDER", "CUDAExecutionProvider")
    if cuda.PROVIDER in cuda.onnxruntime.get_available_providers():
        pytest.skip("this install has the CUDA provider")
    graph = Graph()
    model = graph.finish(graph.op("Abs", graph.input("x", 1))).SerializeToString()
    with pytest.raises(SettingError, match="could not start on a GPU"):
        cuda.CudaNetwork(model, Axes({}, [""]))
