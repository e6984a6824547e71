"""Every model asked every question at every length, and the profile that comes of it."""

import csv
import io
import random
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Protocol

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.tables import safe_cell
from halfbeat.errors import SettingError
from halfbeat.evaluate.machine import machine
from halfbeat.evaluate.rag.journal import Journal, TrialKey
from halfbeat.evaluate.rag.material import Material
from halfbeat.evaluate.rag.measured_model import MOST_REMOTE_TOKENS, Measurement, measured_models
from halfbeat.evaluate.rag.prompts import Retriever, filled
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Usage
from halfbeat.routing.candidates import ANSWER_TOKENS, SELECTED_TOKENS
from halfbeat.routing.profile import CONTROL, Profile, Recall, Sample, Trial
from halfbeat.routing.scoring import exact_match, holds_answer, token_f1
from halfbeat.runtime import hub
from halfbeat.settings import Settings

USUAL_LENGTHS = 250, 1_000, 3_000
LONG_LENGTHS = 3_375, 21_161
SHORTEST, LONGEST = 100, 2_000_000
BARE_PROMPT_TOKENS = 60


def parse_lengths(given: Sequence[str], long: bool = False) -> list[int]:
    """From texts like "500,2000" or "8k"."""
    lengths = list(LONG_LENGTHS) if long else []
    for word in " ".join(given).lower().replace(",", " ").split():
        match = re.fullmatch(r"([1-9][0-9]{0,8})(k?)", word)
        if not match or not SHORTEST <= (tokens := int(match[1]) * (1_000 if match[2] else 1)) <= LONGEST:
            raise SettingError(
                f"{word!r:.30} is not a length from {SHORTEST} to {LONGEST} tokens. "
                "Write lengths with no thousands mark, as in --lengths 500,2000,8k."
            )
        lengths.append(tokens)
    return sorted(set(lengths or USUAL_LENGTHS))


class Processes(Protocol):
    """Processes that make calls and time them."""

    size: int
    ask: Callable[[str, str, str, float], Measurement]  # A model's name, then as `MeasuredModel.ask`.

    def machine(self) -> str: ...


class RagBenchmark:
    def __init__(
        self,
        settings: Settings,
        material: Material,
        models: Sequence[str],
        lengths: Sequence[int],
        journal: Path,
        seed: int = 0,
        timeout_s: float = 120,
        fresh: bool = False,
        left_out: Sequence[Path] = (),
        pool: Processes | None = None,
    ) -> None:
        """Indexes the documents and reads the journal. No model is asked yet."""
        self._material, self._lengths, self._timeout_s = material, [CONTROL, *lengths], timeout_s
        self._pool = pool
        self._machine = pool.machine() if pool else machine()
        self._models = {one.name: one for one in measured_models(Catalog(settings), models)}
        self._retriever = Retriever(material.docs, Embedder(settings.models.embedder), left_out)
        self.calls: list[TrialKey] = []
        order = random.Random(seed)
        for number in range(len(material.questions)):
            # Shuffled within each question, so that a slow minute falls on every model and length alike.
            calls = [TrialKey(number, *pair) for pair in product(self._lengths, self._models)]
            self.calls += order.sample(calls, len(calls))
        fixed = {
            "models": {name: one.identity for name, one in self._models.items()},
            "lengths": list(lengths),
            "questions": hub.fingerprint(list(material.questions)),
            "documents": hub.fingerprint(self._retriever.texts, settings.models.embedder),
            "seed": seed,
            "timeout": timeout_s,
            "machine": self._machine,
        }
        self.journal = Journal(journal, fixed, fresh)

    @property
    def pending(self) -> list[TrialKey]:
        return [call for call in self.calls if call not in self.journal.outcomes]

    def preview(self) -> tuple[list[str], bool]:
        """What is about to be done and what it should cost, and whether anyone may charge for it."""
        lines, paid, pending = [f"{self._dataset}."], False, self.pending
        if not self._recall[-1].found:
            lines.append("No reference answer is in the retrieved passages. Check --docs and --questions.")
        if done := len(self.calls) - len(pending):
            lines.append(
                f"{done} of {len(self.calls)} calls are in {self.journal.path}, and are not made again. "
                "--fresh starts over."
            )
        for name, one in self._models.items():
            lengths = [max(call.tokens, BARE_PROMPT_TOKENS) for call in pending if call.model == name]
            if not lengths:
                continue
            line = f"{name}: {len(lengths)} calls at {one.tariff.source}"
            if one.endpoint:
                sent = [min(tokens, SELECTED_TOKENS) if one.selects else tokens for tokens in lengths]
                usual, most = (
                    sum(one.tariff.dollars(Usage(tokens, reply), 0) or 0 for tokens in sent)
                    for reply in (ANSWER_TOKENS, MOST_REMOTE_TOKENS)
                )
                line += f", about {sum(sent):,} tokens"
                worst = f"${most:.4f} if every reply has {MOST_REMOTE_TOKENS:,} tokens"
                line += f" and ${usual:.4f} ({worst})" if most else ""
                paid |= one.tariff.dollars(Usage(1, 1), 0) != 0
            lines.append(f"{line}.")
        return lines, paid

    def measure(self) -> Iterator[TrialKey]:
        """Make the pending calls, one at a time in each process. Yield each once it is in the journal."""
        pending, rankings, pool = self.pending, self._rankings, self._pool
        writing = threading.Lock()

        def make(call: TrialKey) -> TrialKey:
            question = self._material.questions[call.question].text
            ask = partial(pool.ask, call.model) if pool else self._models[call.model].ask
            outcome = ask(filled(rankings[call.question], question, call.tokens), question, self._timeout_s)
            with writing:
                self.journal.add(call, outcome)
            return call

        if pool:
            with ThreadPoolExecutor(pool.size) as threads:
                yield from threads.map(make, pending)
            return
        for name in dict.fromkeys(call.model for call in pending):
            self._models[name].warm(self._timeout_s)
        yield from map(make, pending)

    def profile(self) -> Profile:
        numbers = range(len(self._material.questions))
        trials = (
            Trial(
                model=name,
                context_tokens=tokens,
                samples=tuple(self._sample(TrialKey(number, tokens, name)) for number in numbers),
            )
            for name, tokens in product(self._models, self._lengths)
        )
        rates = {one.tariff.source for one in self._models.values() if not one.endpoint}
        return Profile(
            date=date.today().isoformat(),
            machine=", at ".join([self._machine, *rates]),
            dataset=self._dataset,
            trials=tuple(trials),
            recall=self._recall,
            windows={name: one.window for name, one in self._models.items() if one.window},
        )

    def answers(self) -> str:
        """A CSV of every reply beside its references, to see why a score is what it is."""
        writer = csv.writer(text := io.StringIO())
        writer.writerow(["question", "references", "model", "tokens", "reply", "f1", "failure"])
        for call in sorted(self.calls):
            question, outcome = self._material.questions[call.question], self.journal.outcomes[call]
            asked = question.text, " | ".join(question.answers), call.model, call.tokens
            writer.writerow(map(safe_cell, [*asked, outcome.answer, self._sample(call).f1, outcome.failure]))
        return text.getvalue()

    @property
    def _dataset(self) -> str:
        count = len(self._material.questions)
        name = f"{count:,} question{'s' * (count > 1)} from {self._material.name}"
        if self._lengths[-1] - BARE_PROMPT_TOKENS <= self._retriever.tokens:
            return name
        return (
            f"{name}. The documents have only {self._retriever.tokens:,} tokens, so longer prompts repeat "
            "passages: their latency and cost hold, but their quality may not"
        )

    @cached_property
    def _rankings(self) -> list[list[str]]:
        return [self._retriever.ranked(question.text) for question in self._material.questions]

    @cached_property
    def _recall(self) -> tuple[Recall, ...]:
        def recall(tokens: int) -> Recall:
            pairs = zip(self._rankings, self._material.questions, strict=True)
            held = [holds_answer(filled(ranked, one.text, tokens), one.answers) for ranked, one in pairs]
            return Recall(context_tokens=tokens, found=sum(held), asked=len(held))

        return tuple(map(recall, self._lengths[1:]))

    def _sample(self, call: TrialKey) -> Sample:
        """Scored and priced only now, so that a corrected price needs no new call."""
        outcome, references = self.journal.outcomes[call], self._material.questions[call.question].answers
        usage, answered = outcome.usage, not outcome.failure
        tariff = self._models[call.model].tariff
        return Sample(
            question=str(call.question),
            latency_ms=outcome.latency_ms,
            first_token_ms=outcome.first_token_ms,
            f1=round(token_f1(outcome.answer, references), 4),
            exact=float(answered and exact_match(outcome.answer, references)),
            cost_usd=tariff.dollars(usage, outcome.latency_ms) if answered else None,
            failure=outcome.failure,
            prompt_tokens=usage.prompt_tokens or None,
            read_tokens=usage.read_tokens,
            cached_tokens=usage.cached_tokens or None,
            completion_tokens=usage.completion_tokens or None,
        )
