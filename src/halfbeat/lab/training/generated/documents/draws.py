"""The draws of document examples, by name."""

import random
from collections.abc import Callable, Sequence
from functools import partial

from halfbeat.lab.training.examples import Draw, Example
from halfbeat.lab.training.generated.documents import layout
from halfbeat.lab.training.generated.documents.forms import Form, forms
from halfbeat.lab.training.generated.documents.labels import Labeller
from halfbeat.lab.training.generated.documents.records import draw_record
from halfbeat.lab.training.generated.documents.writer import DocumentWriter


def document_draws() -> dict[str, Draw]:
    drawers = {"invoices": draw_document, "messages": draw_document, "records": draw_record}
    return {name: partial(_draw, drawer, _weighted_forms(name)) for name, drawer in drawers.items()}


def draw_document(form: Form, rng: random.Random) -> Example:
    writer = DocumentWriter(form, rng)
    labeller = Labeller(writer, layout.finished(writer.write("<text>"), rng))
    labelled = labeller.document()
    values = {slot.name: value for slot, value in labelled}
    return Example(
        labeller.source, tuple(slot for slot, _ in labelled), values, writer.write("<instructions>")
    )


def _weighted_forms(draw: str) -> list[Form]:
    """A form joins a draw with a rule of that name, which gives its weight."""
    return [form for form in forms().values() for _ in range(int(form.rules.get(draw, 0)))]


def _draw(
    drawer: Callable[[Form, random.Random], Example], among: Sequence[Form], rng: random.Random
) -> Example:
    return drawer(rng.choice(among), rng)
