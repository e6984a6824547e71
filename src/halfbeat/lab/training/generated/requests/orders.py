"""Orders from a menu: choices with no description and many options alike, as a recogniser hears them.

In the model-written `menus.txt`, under `== thing`, a line is `name/other_name: phrasing = options`. Options
are drawn from a pattern, so that they share most of their words.
"""

from dataclasses import dataclass

from halfbeat.lab.training.examples import Example
from halfbeat.lab.training.generated.requests.arguments import in_words
from halfbeat.lab.training.generated.requests.grammar import FOLDER, Grammar, sections, tidy
from halfbeat.lab.training.generated.requests.hearing import heard
from halfbeat.skeleton.slots import Kind, Option, Slot
from halfbeat.skeleton.tools import Tool

MOST_OPTIONS = 30


@dataclass(frozen=True)
class OrderPart:
    names: tuple[str, ...]
    phrasing: str  # `$1` is the option. One that is no more than that stands before the thing.
    options: str


@dataclass(frozen=True)
class Menu:
    thing: str
    parts: tuple[OrderPart, ...]  # The first is the kind of thing.


def read_menus() -> list[Menu]:
    def part(line: str) -> OrderPart:
        names, _, rest = line.partition(": ")
        phrasing, _, options = rest.partition(" = ")
        return OrderPart(tuple(names.split("/")), phrasing, options)

    return [Menu(thing, tuple(map(part, lines))) for thing, lines in sections(FOLDER / "menus.txt")]


def order(menu: Menu, grammar: Grammar) -> Example:
    rng = grammar.rng
    slots, values = [], dict[str, str]()
    head, before, after = menu.thing, list[str](), list[str]()
    for part in menu.parts:
        drawn = (tidy(grammar.say(part.options)) for _ in range(rng.choice((6, 12, 25, 60))))
        options = list(dict.fromkeys(drawn))[:MOST_OPTIONS]
        name, said = rng.choice(part.names), rng.choice(options)
        slots.append(Slot(name, Kind.CHOICE, required=False, options=tuple(map(Option, sorted(options)))))
        if rng.random() < (0.92 if part is menu.parts[0] else 0.6):
            values[name], said = said, heard(said, rng)
            if rng.random() < 0.04:
                said = grammar.say("@correction", (rng.choice(options), said).__getitem__)
            if part is menu.parts[0]:
                head = said
            else:
                words = grammar.say(part.phrasing, [said].__getitem__)
                (before if part.phrasing == "$1" else after).append(words)
    rng.shuffle(before)
    rng.shuffle(after)
    extras = " ".join(after).replace(" with ", " and " if after[:1] and "with " in after[0] else " with ")
    thing = f"{rng.choice((' ', ' ', ', ')).join([*before, head])} {extras}"
    article = "an" if thing[0] in "aeio8" else "a"
    text = tidy(f"{grammar.say('@asking')} {article} {thing} {grammar.say('[please](.|.|?|)')}")
    turns = [text[0].upper() + text[1:]]
    for slot in rng.sample(slots, rng.choice((0, 0, 0, 1, 1, 2))):
        turns.append(_amendment(slot, values, grammar))
    labelled = len(turns) > 1 or rng.random() < 0.2
    tool = Tool(f"order_{menu.thing}", grammar.say(f"[(Order|Place an order for) a {menu.thing}.]"))
    return Example("User: " * labelled + tidy("\n".join(turns)), tuple(slots), values, tool.instructions)


def _amendment(slot: Slot, values: dict[str, str], grammar: Grammar) -> str:
    """Two turns that give the slot a value, or another one. `values` is changed to match."""
    old = values.get(slot.name, "")
    others = [str(option.value) for option in slot.options if option.value != old]
    if not others:
        return ""
    values[slot.name] = grammar.rng.choice(others)
    pattern = "Assistant: @read_out\\nUser: (@bare_change|@named_change)" if old else "@asked_turns"
    return grammar.say(pattern, (in_words(slot.name), heard(values[slot.name], grammar.rng), old).__getitem__)
