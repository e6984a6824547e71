"""The places where a Piper voice's graph can be cut."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from halfbeat.errors import ModelError
from halfbeat.runtime.network import Network


class PiperGraph:
    """Finds the cuts by structure, since tensor names differ between exports."""

    def __init__(self, model_file: Path) -> None:
        try:
            self._model = onnx.load(model_file)
            nodes = list(self._model.graph.node)
            projection = next(i for i, node in enumerate(nodes) if "enc_p.proj.weight" in node.input)
            self.mean, self.log_scale = next(n for n in nodes[projection:] if n.op_type == "Split").output
            lookup = next(node for node in nodes if node.op_type == "Gather" and node.input[1] == "input")
            self.embedding = lookup.input[0]
            self.durations = next(node for node in nodes if node.op_type == "Ceil").output[0]
            self.latent = next(node for node in nodes if "dec.conv_pre.weight" in node.input).input[0]
            self.duration_noise, self.latent_noise = (
                node.output[0] for node in nodes if node.op_type == "RandomNormalLike"
            )
            self.waveform = [node for node in nodes if node.op_type == "Tanh"][-1].output[0]
        except Exception as error:
            raise ModelError(f"{model_file} is not a Piper voice as Piper exports them.") from error

    def weights(self) -> dict[str, NDArray[np.float32]]:
        return {weight.name: onnx.numpy_helper.to_array(weight) for weight in self._model.graph.initializer}

    def duration_scale(self) -> float:
        """The duration model's last factor. Exports fold it into a constant with no fixed name."""
        nodes = self._model.graph.node
        shifted = next(node for node in nodes if "dp.flows.0.m" in node.input).output[0]
        factor = next(node for node in nodes if node.op_type == "Mul" and shifted in node.input).input[1]
        return float(Network(self.cut({}, [factor]).SerializeToString(), 1).run_now({})[0].flat[0])

    def flow(self) -> onnx.ModelProto:
        """Piper's own way from a sample of its prior to latents, which the denoiser learns to replace."""
        nodes = list(self._model.graph.node)
        drawn = next(i for i, node in enumerate(nodes) if self.latent_noise in node.output)
        prior = next(node for node in nodes[drawn:] if node.op_type == "Add").output[0]
        mask = next(node for node in nodes if self.latent in node.output).input[1]
        return self.cut({prior: "prior", mask: "mask"}, [self.latent])

    def cut(self, new_inputs: dict[str, str], outputs: list[str]) -> onnx.ModelProto:
        """The part that computes `outputs`, with the tensors in `new_inputs` fed under the given names."""
        graph = self._model.graph
        needed = set(outputs)
        nodes = []
        for node in reversed(graph.node):
            if (needed - new_inputs.keys()) & set(node.output):
                needed.update(node.input)
                nodes.append(node)
        part = onnx.helper.make_graph(
            nodes[::-1],
            "part",
            [*(i for i in graph.input if i.name in needed), *map(_float_tensor, new_inputs.values())],
            [_float_tensor(name) for name in outputs],
            [weight for weight in graph.initializer if weight.name in needed],
        )
        for node in part.node:
            node.input[:] = [new_inputs.get(name, name) for name in node.input]
        return onnx.helper.make_model(
            part, ir_version=self._model.ir_version, opset_imports=self._model.opset_import
        )


def _float_tensor(name: str) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
