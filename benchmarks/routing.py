"""Right answers on time, over a seeded mix of context lengths and deadlines.

    python benchmarks/routing.py --data DIR [--litellm ENVIRONMENT]
    python benchmarks/routing.py --data DIR --profile FILE [--config FILE]

The first form runs the router, each model alone and LiteLLM's latency routing side by side, over loopback
servers with the delays of DIR/published-rag-results.csv. A server is right with the chance of its F1; each
question has one difficulty and, for each model, one delay, whoever asks it.

The second form runs real models, one request at a time, on SQuAD's articles. FILE is from `bench rag`.
"""

import argparse
import json
import math
import os
import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from gateway import LITELLM_VARIABLES

from halfbeat.deadline import Deadline
from halfbeat.documents.squad import read_split
from halfbeat.errors import HalfbeatError
from halfbeat.evaluate.machine import machine
from halfbeat.evaluate.rag.prompts import messages
from halfbeat.lab.bench.measures import Report, spread
from halfbeat.lab.bench.stand_in import CHARACTERS_PER_TOKEN, Received, stand_in
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Backend, Request, gather
from halfbeat.routing.needs import needs_of
from halfbeat.routing.profile import SELECTION, Profile, Trial, load_profile
from halfbeat.routing.router import Router
from halfbeat.routing.scoring import is_right
from halfbeat.routing.summaries import mean_of
from halfbeat.settings import Settings, load_settings

DEADLINES_MS = 1_000, 1_500, 2_000, 3_000, 5_000
JITTER = 0.1  # The standard deviation of a delay's logarithm.
WARM_UP = 20  # Unscored. LiteLLM has no profile, and learns the latencies from these.
FILLER = "The front desk is open from eight until six on weekdays, and guests sign in there. "


@dataclass(frozen=True)
class Case:
    passages: str
    question: str
    answers: Sequence[str]
    deadline_ms: float


@dataclass(frozen=True)
class Outcome:
    model: str  # Who answered, or the kind of failure.
    text: str
    ms: float  # Infinite for a failure.


def asked(backend: Backend, case: Case, selects: bool = False) -> Outcome:
    started = time.perf_counter()
    prompt = messages(case.passages, case.question)
    request = Request(prompt, max_tokens=32, temperature=0, select_passages=selects)
    try:
        reply = gather(backend.stream(replace(request, deadline=Deadline.after(case.deadline_ms))))
    except HalfbeatError as error:
        return Outcome(type(error).__name__, "", math.inf)
    return Outcome(reply.done.model, reply.text, (time.perf_counter() - started) * 1000)


def scored(cases: Sequence[Case], outcomes: dict[str, list[Outcome]]) -> Report:
    report, right = {}, {}
    for name, found in outcomes.items():
        on_time = [outcome.ms <= case.deadline_ms for case, outcome in zip(cases, found, strict=True)]
        correct = [is_right(outcome.text, case.answers) for case, outcome in zip(cases, found, strict=True)]
        right[name] = np.logical_and(on_time, correct).astype(float)
        report[name] = {
            "n": len(cases),
            "on_time": round(float(np.mean(on_time)), 3),
            "right_on_time": int(right[name].sum()),
            **spread([outcome.ms for outcome in found]),
            "answered_by": dict(Counter(outcome.model for outcome in found).most_common()),
        }
    for name in outcomes.keys() - {"auto"}:
        lead = mean_of((right["auto"] - right[name]).tolist())
        report[name]["auto_leads_by_95_interval"] = [round(end * len(cases)) for end in (lead.low, lead.high)]
    return report


def choice_microseconds(router: Router, cases: Sequence[Case]) -> int:
    """The median time to size up a request and choose."""
    times = []
    for case in cases:
        request, started = Request(messages(case.passages, case.question)), time.perf_counter()
        router.choose(needs_of(request), case.deadline_ms)
        times.append(time.perf_counter() - started)
    return round(float(np.median(times)) * 1e6)


def imitation(trials: Sequence[Trial], seed: int) -> Callable[[Received], str]:
    lengths = [trial.context_tokens for trial in trials]

    def reply(received: Received) -> str:
        prompt, received.body["messages"] = received.prompt, []  # The server would keep every prompt.
        number, tokens = re.search(r"desk (\d+) open", prompt[-40:])[1], len(prompt) / CHARACTERS_PER_TOKEN
        ms = np.interp(tokens, lengths, [trial.samples[0].latency_ms for trial in trials])
        f1 = np.interp(tokens, lengths, [trial.samples[0].f1 for trial in trials])
        time.sleep(ms * random.Random(f"{seed} {number} {trials[0].model}").lognormvariate(0, JITTER) / 1000)
        return "eight" if random.Random(f"{seed} {number}").random() < f1 else "nine"

    return reply


@contextmanager
def litellm_router(environment: Path, urls: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    command = [
        environment.absolute() / "bin/python",
        Path(__file__).with_name("routing_litellm.py").absolute(),
    ]
    with tempfile.TemporaryDirectory() as home:
        variables = {"PATH": os.environ["PATH"], "HOME": home, **LITELLM_VARIABLES}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen([*command, json.dumps(urls)], cwd=home, env=variables, **pipes) as process:
            yield process


def over_stand_ins(table: Profile, arguments: argparse.Namespace) -> Report:
    lengths = [trial.context_tokens for trial in table.trials]
    draw, cases = random.Random(arguments.seed), []
    for number in range(WARM_UP + (arguments.count or 600)):
        size = CHARACTERS_PER_TOKEN * round(math.exp(draw.uniform(*np.log([min(lengths), max(lengths)]))))
        passages = (FILLER * (size // len(FILLER) + 1))[:size]
        cases.append(Case(passages, f"When does desk {number} open?", ["eight"], draw.choice(DEADLINES_MS)))
    report: Report = {}
    with ExitStack() as stack:
        urls = {
            model: stack.enter_context(stand_in(imitation(table.trials_of(model), arguments.seed))).url
            for model in table.models
        }
        settings = Settings().updated(
            {"endpoints": {model: {"base_url": url} for model, url in urls.items()}}
        )
        router = Router(Catalog(settings), table)
        backends = {name: router.backend(name) for name in ("auto", *urls)}
        for model in urls:  # A client's first request loads libraries.
            asked(backends[model], replace(cases[0], deadline_ms=60_000))
        if peer := arguments.litellm and stack.enter_context(litellm_router(arguments.litellm, urls)):
            if not (version := peer.stdout.readline().strip()):
                raise SystemExit("LiteLLM stopped before it was ready. Its message is above.")
            report["litellm_version"] = version
        pool = stack.enter_context(ThreadPoolExecutor(256))
        pending: dict[str, list] = {name: [] for name in backends}
        gap_s = 1 / arguments.rate / (len(backends) + 1)  # Spread out, so that none waits for another's CPU.
        for case in cases:
            for name, backend in backends.items():
                pending[name].append(pool.submit(asked, backend, case))
                time.sleep(gap_s)
            if peer:
                prompt = messages(case.passages, case.question)
                print(
                    json.dumps([{"role": one.role, "content": one.text} for one in prompt]), file=peer.stdin
                )
            time.sleep(gap_s)
        outcomes = {name: [future.result() for future in futures] for name, futures in pending.items()}
        if peer:
            outcomes["litellm"] = [
                Outcome(*row) for row in json.loads(peer.communicate()[0].splitlines()[-1])
            ]
    report["choice_microseconds"] = choice_microseconds(router, cases)
    return report | scored(cases[WARM_UP:], {name: found[WARM_UP:] for name, found in outcomes.items()})


def over_real_models(profile: Profile, arguments: argparse.Namespace) -> Report:
    router = Router(Catalog(load_settings(arguments.config)), profile)
    backends = {name: router.backend(name.removesuffix(SELECTION)) for name in ("auto", *profile.models)}
    selecting = {name for name in backends if name.endswith(SELECTION)}
    paragraphs = [
        paragraph
        for article in read_split(arguments.data, arguments.split)
        for paragraph in article.paragraphs
    ]
    lengths = sorted({trial.context_tokens for trial in profile.trials} - {0})
    draw, cases = random.Random(arguments.seed), []
    for _ in range(1 + (arguments.count or 30)):
        source, *others = draw.sample(paragraphs, len(paragraphs))
        question, size, texts = draw.choice(source.questions), draw.choice(lengths), [source.text]
        while others and sum(map(len, texts)) + len(others[-1].text) <= size * CHARACTERS_PER_TOKEN:
            texts.append(others.pop().text)
        passages = "\n\n".join(draw.sample(texts, len(texts)))
        cases.append(Case(passages, question.text, question.answers, draw.choice(DEADLINES_MS)))
    outcomes: dict[str, list[Outcome]] = {name: [] for name in backends}
    for case in cases:
        for name in draw.sample(list(backends), len(backends)):
            selects = bool(selecting) if name == "auto" else name in selecting
            outcomes[name].append(asked(backends[name], case, selects))
    return {"lengths": lengths} | scored(cases[1:], {name: found[1:] for name, found in outcomes.items()})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--litellm", type=Path, metavar="ENVIRONMENT", help="a virtual environment with it")
    parser.add_argument("--profile", type=Path, metavar="FILE")
    parser.add_argument("--config", type=Path, metavar="FILE")
    parser.add_argument("--split", choices=["test", "tune"], default="test", help="for real models")
    parser.add_argument("--count", type=int, help="600, or 30 on real models")
    parser.add_argument("--rate", type=float, default=5, help="questions a second, to each contender")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.litellm and not (arguments.litellm / "bin/python").exists():
        parser.error(f"{arguments.litellm} has no bin/python. Give a virtual environment with litellm.")
    if arguments.litellm and arguments.profile:
        parser.error("LiteLLM is compared over the stand-ins only. Leave out --litellm or --profile.")
    if arguments.rate <= 0 or (arguments.count is not None and arguments.count < 2):
        parser.error("--rate must be above 0, and --count at least 2.")
    try:
        if arguments.profile:
            report = over_real_models(load_profile(arguments.profile), arguments)
        else:
            report = over_stand_ins(load_profile(arguments.data / "published-rag-results.csv"), arguments)
    except HalfbeatError as error:
        raise SystemExit(f"Error: {error}") from error
    print(json.dumps({"machine": machine(), "deadlines_ms": DEADLINES_MS} | report, indent=2))


if __name__ == "__main__":
    main()
