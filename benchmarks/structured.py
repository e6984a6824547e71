"""The worker beside SmolLM2-360M under a JSON Schema grammar in llama.cpp, case by case in one run.

    python benchmarks/structured.py --data DIR --server PATH/llama-server --gguf smollm2-360m-q8_0.gguf

llama.cpp gets the same threads, greedy decoding, a grammar of compact JSON, and a prompt whose fields and
worked example come first. That start is read into its cache before the clock starts, as it would be in a
service that fills one schema again and again. The worker gets no example.

Use a llama.cpp built for this processor: its `system_info` log line should name AVX2 or NEON. A generic
build, such as conda-forge's for x86, has neither, and would flatter the worker.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx2
from llama_server import add_llama_options, running_llama
from page import command_line, ms, publish

from halfbeat.lab.bench.fill import summary
from halfbeat.lab.bench.fill.attempts import Contestant, failure, judged_loosely, timed
from halfbeat.lab.bench.fill.cases import Case, CaseResult
from halfbeat.lab.bench.fill.sets import chosen_sets
from halfbeat.lab.bench.fill.step_by_step import field_list
from halfbeat.lab.bench.fill.tally import leaves
from halfbeat.lab.bench.measures import Report, progress, spread
from halfbeat.models.catalog import Catalog
from halfbeat.settings import load_settings
from halfbeat.skeleton.slots import Kind, Slot

PEER = "llama.cpp"
MOST_TOKENS = 400
SETTLE_SECONDS = 0.25  # OpenMP's threads spin for up to 0.2 s, and would slow the other side.
_SCALARS = r"""
text ::= "\"" ([^"\\\x00-\x1F] | "\\" ["\\nt])* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,15})
number ::= integer ("." [0-9]{1,6})?
boolean ::= "true" | "false"
date ::= "\"" [0-9]{4} "-" ("0" [1-9] | "1" [0-2]) "-" ("0" [1-9] | [12] [0-9] | "3" [01]) "\""
"""


def grammar(slots: Sequence[Slot]) -> str:
    """The schema as GBNF. llama.cpp's own conversion allows line breaks and indents, which cost tokens."""
    return f"root ::= {_rule(Slot('', Kind.OBJECT, fields=tuple(slots)))}{_SCALARS}"


def _rule(slot: Slot) -> str:
    if slot.fields:
        pairs = (f"{_literal(json.dumps(field.name) + ': ')} {_rule(field)}" for field in slot.fields)
        rule = '"{" ' + ' ", " '.join(pairs) + ' "}"'
    elif slot.item:
        rule = f'"[" ({_rule(slot.item)} (", " {_rule(slot.item)})*)? "]"'
    else:
        rule = " | ".join(_literal(json.dumps(option.value)) for option in slot.options) or slot.kind.value
    return f"({rule})" if slot.required else f'({rule} | "null")'


def _literal(text: str) -> str:
    return json.dumps(text)


def prompt(case: Case, example: Case | None, text: str) -> str:
    """In ChatML, SmolLM2's chat format."""
    system = (
        f"{case.skeleton.instructions}\nExtract these fields from the user's text as JSON. Copy values "
        f"exactly. Use null for a field that the text does not give.\n{field_list(case.skeleton.slots)}"
    )
    turns = [("system", system.strip())]
    if example:
        turns += [("user", example.text), ("assistant", json.dumps(example.wanted, ensure_ascii=False))]
    said = "".join(f"<|im_start|>{role}\n{words}<|im_end|>\n" for role, words in [*turns, ("user", text)])
    return f"{said}<|im_start|>assistant\n"


def example_for(case: Case, examples: Sequence[Case]) -> Case | None:
    """The fullest tuning case of the same schema, best one that also shows a null."""
    alike = [other for other in examples if other.skeleton == case.skeleton and other.text != case.text]
    return max(
        alike, key=lambda it: (None in (it.wanted or {}).values(), len(leaves(it.wanted))), default=None
    )


class Llama:
    def __init__(self, client: httpx2.Client) -> None:
        self._client = client

    def attempt(self, case: Case, example: Case | None) -> CaseResult:
        try:
            self._complete(prompt=prompt(case, example, ""), n_predict=1)
            asked = {"prompt": prompt(case, example, case.text), "grammar": grammar(case.skeleton.slots)}
            reply, took = timed(lambda: self._complete(**asked, n_predict=MOST_TOKENS))
        except httpx2.HTTPError as error:
            return failure(case, error)
        try:
            given = json.loads(reply["content"])
        except ValueError as error:  # It ran out of tokens.
            return replace(failure(case, error), status="invalid", ms=took)
        return replace(judged_loosely(case, given, took), passes=reply["tokens_predicted"])

    def _complete(self, **body: Any) -> Any:
        reply = self._client.post("/completion", json={**body, "temperature": 0, "cache_prompt": True})
        return reply.raise_for_status().json()


def compared(
    name: str, cases: Sequence[Case], examples: Sequence[Case], worker: Contestant, llama: Llama
) -> Report:
    outcomes: dict[str, list[CaseResult]] = {worker.name: [], PEER: []}
    for case in progress(cases, name):
        time.sleep(SETTLE_SECONDS)
        outcomes[worker.name].append(worker.attempt(case))
        time.sleep(SETTLE_SECONDS)
        outcomes[PEER].append(llama.attempt(case, example_for(case, examples)))
    row: Report = {"Set": f"`{name}`", "n": len(cases)}
    times = {model: spread([outcome.ms for outcome in own]) for model, own in outcomes.items()}
    for model, own in outcomes.items():
        figures = *map(ms, times[model].values()), f"{summary.accuracy(own)['slot_f1']:.2f}"
        row[f"{model}: P50, P95, slot F1"] = ", ".join(figures)
    ours, theirs = (each["p50_ms"] for each in times.values())
    return row | {"Times as fast": f"{theirs / ours:.0f}" if ours and theirs else ""}


def main() -> None:
    parser = command_line(__doc__)
    add_llama_options(parser)
    parser.add_argument(
        "--data", type=Path, help="Laid out as docs/reference/data.md says. Needed for SNIPS."
    )
    parser.add_argument("--snips", type=int, default=25, help="Requests of the trained intents.")
    parser.add_argument("--snips-unseen", type=int, default=10, help="These have no worked example.")
    parser.add_argument("--records", type=int, default=10, help="Emails and invoices.")
    parser.add_argument("--split", choices=["test", "tune"], default="test")
    parser.add_argument("--no-example", action="store_true", help="Show llama.cpp no worked example.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--config", type=Path)
    options = parser.parse_args()

    counts = {"snips": options.snips, "snips-unseen": options.snips_unseen, "records": options.records}
    sets: dict[str, Any] = {}
    for name, count in counts.items():
        if count > 0:
            sets |= chosen_sets([name], options.split, options.data, count=count, seed=options.seed)
    shown = ["records", "snips"] if options.snips > 0 else ["records"]
    tuning: dict[str, Any] = {} if options.no_example else chosen_sets(shown, "tune", options.data)
    worker = Contestant(Catalog(load_settings(options.config)).worker)
    worker.warm()
    with running_llama(options.server, options.gguf) as client:
        llama = Llama(client)
        rows = [compared(name, cases, tuning.get(name, []), worker, llama) for name, cases in sets.items()]
    publish("structured", rows, "Times as fast is at P50.", options.write)


if __name__ == "__main__":
    main()
