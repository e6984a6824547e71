"""ONNX graphs, run in their turn."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from halfbeat.runtime.scheduler import Job, in_turn, memory_checked, thread_count

onnxruntime.disable_telemetry_events()

Arrays = Mapping[str, NDArray[Any]]
# An idle thread looks for the next operator this long, and then gives up its core, which others may need.
SPIN_MICROSECONDS = 200


class Network:
    """An ONNX graph, ready to run."""

    batch_factor = 1  # How much more one pass may take on than it would on a CPU.

    def __init__(self, model: Path | bytes, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or thread_count()
        options.log_severity_level = 3
        # Lengths differ from pass to pass, so plans per shape would only pile up.
        options.enable_mem_pattern = False
        # Each graph has its own pool, which must not spin on while another graph runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.intra_op.spin_duration_us", str(SPIN_MICROSECONDS))
        self._session = self._open(model, options)
        self.notes: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def _open(self, model: Path | bytes, options: Any) -> Any:
        with memory_checked():
            return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def run(self, job: Job, inputs: Arrays) -> list[NDArray[Any]]:
        return in_turn(job, lambda options: self.run_now(inputs, options))

    def run_apart(self, job: Job, parts: Sequence[Arrays]) -> list[list[NDArray[Any]]]:
        """In one turn, with a core for each part. For a one-thread graph."""

        def work(options: Any) -> list[list[NDArray[Any]]]:
            others = [self._started(part, options) for part in parts[1:]]
            return [self.run_now(parts[0], options), *(each.result() for each in others)]

        return in_turn(job, work)

    def _started(self, inputs: Arrays, options: Any) -> "Future[list[NDArray[Any]]]":
        """Not in an executor, which takes no work once the main thread has ended."""
        outputs: Future[list[NDArray[Any]]] = Future()

        def run() -> None:
            try:
                outputs.set_result(self.run_now(inputs, options))
            except Exception as error:
                outputs.set_exception(error)

        threading.Thread(target=run, name="halfbeat-part").start()
        return outputs

    def in_place(self, buffers: Mapping[str, NDArray[np.float32]]) -> "InPlace":
        """`buffers` are inputs by name. The graph's last outputs, one for each, are written into them."""
        return InPlace(self._session, buffers)

    def run_now(self, inputs: Arrays, options: Any = None) -> list[NDArray[Any]]:
        """Within a turn, with its options. With none, only for one-thread graphs too small to matter."""
        return self._session.run(None, inputs, options)  # type: ignore[no-any-return]


class InPlace:
    """A graph tied to buffers that it extends, so that no pass copies them. For one thread at a time."""

    def __init__(self, session: Any, buffers: Mapping[str, NDArray[np.float32]]) -> None:
        self._session, self._binding, self._buffers = session, session.io_binding(), buffers
        names = [output.name for output in session.get_outputs()]
        self._results = names[: -len(buffers)]
        for name in self._results:  # Bound first, since outputs come back in the order of binding.
            self._binding.bind_output(name)
        for (name, buffer), output in zip(buffers.items(), names[-len(buffers) :], strict=True):
            place = "cpu", 0, np.float32, buffer.shape, buffer.ctypes.data
            self._binding.bind_input(name, *place)
            self._binding.bind_output(output, *place)

    def run(self, job: Job, inputs: Arrays) -> list[NDArray[Any]]:
        def work(options: Any) -> list[NDArray[Any]]:
            for name, value in inputs.items():
                self._binding.bind_cpu_input(name, value)
            for name in self._results:  # Their shapes differ from the last pass's.
                self._binding.bind_output(name)
            self._session.run_with_iobinding(self._binding, options)
            results = self._binding.get_outputs_as_ortvaluevector()
            return [results[index].numpy() for index in range(len(self._results))]

        return in_turn(job, work)
