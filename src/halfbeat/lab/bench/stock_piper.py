"""Piper as its own library runs it: the baseline, and the voice of the benchmark's caller."""

from collections.abc import Iterator

import numpy as np
import onnxruntime
import piper

from halfbeat.runtime.network import Network
from halfbeat.runtime.scheduler import Job, thread_count
from halfbeat.speech.audio import Audio, Samples
from halfbeat.speech.synthesis.first_block import USUAL_FRAMES
from halfbeat.speech.synthesis.phonemes import phonemize
from halfbeat.speech.synthesis.piper_graph import PiperGraph
from halfbeat.speech.synthesis.piper_voice import PiperVoice
from halfbeat.speech.synthesis.voice import LARGEST_BLOCK, Voice


class StockPiper:
    def __init__(self, name: str, seed: int, accent: str | None = None) -> None:
        """With another language as `accent`, it reads that language, as a foreigner would."""
        files = PiperVoice(name)
        onnxruntime.set_seed(seed)
        self.sample_rate = files.sample_rate
        self._voice = piper.PiperVoice.load(files.model_file, files.config_file)
        self._voice.config.espeak_voice = accent or files.accent
        # The same threads as ours, and no spinning into the next contender's time.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._voice.session = onnxruntime.InferenceSession(
            files.model_file, options, ["CPUExecutionProvider"]
        )

    def stream(self, text: str) -> Iterator[Samples]:
        return (chunk.audio_float_array for chunk in self._voice.synthesize(text))

    def audio(self, text: str) -> Audio:
        return Audio(np.concatenate(list(self.stream(text))), self.sample_rate)


class ChunkedPiper:
    """Piper's own flow for the whole sentence, then our chunked vocoder: streaming without diffusion."""

    def __init__(self, voice: Voice) -> None:
        self._voice = voice
        graph = PiperGraph(voice.piper.model_file)
        self._flow = Network(graph.cut({}, [graph.latent]).SerializeToString())

    def stream(self, text: str) -> Iterator[Samples]:
        source, job = self._voice.piper, Job()
        latents = self._flow.run(job, source.inputs(source.known(phonemize(text, source.accent))))[0][0].T
        start, size = 0, USUAL_FRAMES
        while start < len(latents):
            yield self._voice.vocoder.render(latents, start, min(start + size, len(latents)), job)
            start, size = start + size, min(2 * size, LARGEST_BLOCK)
