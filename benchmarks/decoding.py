"""The planner's decoding beside llama.cpp's, with the same model at 8 bits, prompt by prompt in one run.

    pip install llama-cpp-python    # It compiles llama.cpp for this processor.
    python benchmarks/decoding.py --gguf smollm2-360m-q8_0.gguf

Both get the same prompt tokens and threads, and decode greedily. Reading the prompt is timed apart.
"""

import time
from pathlib import Path

import llama_cpp
import numpy as np
from page import command_line, ms, publish

from halfbeat.lab.bench.draft.decoding import decoded, prompt_of
from halfbeat.lab.bench.draft.prompts import unseen_prompts
from halfbeat.lab.bench.measures import progress
from halfbeat.models.planner.backend import Planner
from halfbeat.runtime.scheduler import thread_count

SETTLE_SECONDS = 0.25  # OpenMP's threads spin for up to 0.2 s, and would slow the other side.


def llamas_reply(llama: llama_cpp.Llama, prompt: list[int], most: int, end: int) -> tuple[int, float, float]:
    """The tokens after the first, their seconds, and the prompt's. The library's sampler would add time."""
    llama.reset()
    asked = time.perf_counter()
    llama.eval(prompt)
    started = time.perf_counter()
    for count in range(most):
        token = int(
            np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(llama.ctx, -1), [llama.n_vocab()]).argmax()
        )
        if token == end or count + 1 == most:
            break
        llama.eval([token])
    return count, time.perf_counter() - started, started - asked


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--gguf", type=Path, required=True, help="SmolLM2-360M-Instruct as Q8_0.")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--tokens", type=int, default=64)
    options = parser.parse_args()

    planner, threads = Planner(), thread_count()
    llama = llama_cpp.Llama(
        str(options.gguf), n_ctx=1_024, n_threads=threads, n_threads_batch=threads, verbose=False
    )
    totals = {"halfbeat": np.zeros(3), "llama.cpp": np.zeros(3)}
    for kind, text in progress([("warming", "Hello"), *unseen_prompts(options.count)], "Writing"):
        ours = decoded(planner, prompt := prompt_of(planner, text), "verified", options.tokens)
        theirs = llamas_reply(llama, prompt, options.tokens, planner.tokens.closes)
        time.sleep(SETTLE_SECONDS)
        if kind != "warming":
            totals["halfbeat"] += len(ours.tokens) - 1, ours.ms / 1000, (ours.whole_ms - ours.ms) / 1000
            totals["llama.cpp"] += theirs
    rows = [
        {
            "": name,
            "Tokens a second": f"{tokens / seconds:.1f}",
            "Reading a prompt": ms(read * 1000 / options.count),
        }
        for name, (tokens, seconds, read) in totals.items()
    ]
    about = (
        f"{options.count} replies of up to {options.tokens} tokens; llama-cpp-python {llama_cpp.__version__}."
    )
    publish("decoding", rows, about, options.write)


if __name__ == "__main__":
    main()
