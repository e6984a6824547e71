"""Short passages about several things of one kind, with spoken questions about one of them."""

import random
import re
from dataclasses import replace

from halfbeat.lab.training.examples import Example
from halfbeat.lab.training.generated.documents import layout
from halfbeat.lab.training.generated.documents.forms import Form
from halfbeat.lab.training.generated.documents.labels import Labelled, Labeller
from halfbeat.lab.training.generated.documents.marks import plain
from halfbeat.lab.training.generated.documents.writer import DocumentWriter, Entity
from halfbeat.skeleton.slots import Kind, Slot

_MOST_WORDS = 95
_STRANGER_SHARE = 0.09


def draw_record(form: Form, rng: random.Random) -> Example:
    while True:
        writer = DocumentWriter(form, rng)
        *entities, stranger = _entities(writer)
        labeller = Labeller(writer, layout.finished(_passage(writer, entities), rng))
        if len(entities) < 2 or len(labeller.source.split()) > _MOST_WORDS:
            continue
        asked = [_question(writer, labeller, entities, stranger) for _ in range(rng.choice((1, 1, 1, 2, 3)))]
        distinct = {slot.description: (slot, value) for slot, value in filter(None, asked)}.values()
        slots, values = [], {}
        for number, (slot, value) in enumerate(distinct, 1):
            name = f"Answer {number}" if len(distinct) > 1 else "Answer"
            slots.append(replace(slot, name=name))
            values[name] = value
        if slots:
            return Example(labeller.source, tuple(slots), values)


def _entities(writer: DocumentWriter) -> list[Entity]:
    """Entities with different names, mostly stating the same few fields."""
    form, rng = writer.root.form, writer.rng
    others = [name for name in form.fields if name != "name"]
    shared = rng.sample(others, min(len(others), rng.randint(2, 5)))
    entities = []
    for row in range(rng.randint(4, 7)):
        kept = {"name", shared[0], *(name for name in shared if rng.random() < 0.92)}
        entities.append(Entity(form, kept, f"{row}.", row))
    return list({plain(writer.value(entity, "name")): entity for entity in entities}.values())


def _passage(writer: DocumentWriter, entities: list[Entity]) -> str:
    if not entities:
        return ""
    if writer.rng.random() < 0.4:
        body = writer.write("[ |\\n|\\n\\n]").join(writer.write("<prose>", entity) for entity in entities)
    else:
        body = writer.block(entities)
    return writer.write("[<title>[:\\n|\\n|\\n\\n]]") + body + writer.write("[6#|\\n<sentence aside>]")


def _question(
    writer: DocumentWriter, labeller: Labeller, entities: list[Entity], stranger: Entity
) -> Labelled | None:
    """None when the question that was drawn has no single clear answer."""
    rng, fields = writer.rng, stranger.form.fields
    entity = stranger if rng.random() < _STRANGER_SHARE else rng.choice(entities)
    stated = [name for name in fields if name in entities[0].said]
    name = rng.choice(stated if rng.random() < 0.87 else list(fields))
    template = rng.choice(fields[name].descriptions.split("||"))
    clues = re.findall(r"\{(\w+)\}", template)  # In order: showing a value may draw it.

    def shown(someone: Entity, field: str) -> str:
        return plain(writer.value(someone, field))

    others = (other for other in entities if other is not entity)
    if not template or any(shown(other, clue) == shown(entity, clue) for other in others for clue in clues):
        return None
    is_known = {*clues, name} <= entity.said
    is_check = "{}" in template
    claimed = shown(rng.choice((entity, rng.choice(entities), stranger)), name)
    wording = Entity(entity.form, set(), values={**entity.values, name: claimed})
    question = layout.sentence(plain(writer.write(f"<ask>[{template}|{template}]?", wording, name)))
    if is_check:
        return Slot("", Kind.BOOLEAN, question), claimed == shown(entity, name) if is_known else None
    if fields[name].value == "bool":
        return Slot("", Kind.BOOLEAN, question), labeller.truth(entity.path + name)
    return Slot("", description=question), labeller.text(entity.path + name) if is_known else None
