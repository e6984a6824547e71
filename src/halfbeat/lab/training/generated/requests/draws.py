"""Examples of what people ask of an assistant with tools, and of short texts to classify."""

import random
import re
from collections import Counter
from dataclasses import replace

from halfbeat.lab.training.examples import Draw, Example
from halfbeat.lab.training.generated.requests.arguments import GeneratedRequest
from halfbeat.lab.training.generated.requests.grammar import Grammar, literal, tidy
from halfbeat.lab.training.generated.requests.judgements import judgement, read_families
from halfbeat.lab.training.generated.requests.mentions import unmarked
from halfbeat.lab.training.generated.requests.orders import order, read_menus
from halfbeat.lab.training.generated.requests.pools import read_pools
from halfbeat.lab.training.generated.requests.toolbox import ToolTemplate, read_entries
from halfbeat.skeleton.tools import Tool, choice_of

NO_TOOL_SHARE = 0.42
SENTENCES_TO_CUT = 2500
_MID_SENTENCE = re.compile(r"\b(?:the|an?|my|and|to|of|from|with|between|than|into)(?= )")


def _stems(entry: ToolTemplate) -> set[str]:
    text = " ".join([*entry.names, entry.description, *(one.names[0] for one in entry.parameters)])
    return {word[:5] for word in re.findall("[a-z]{4,}", text.lower())}


def _neighbours(entries: list[ToolTemplate]) -> dict[ToolTemplate, list[ToolTemplate]]:
    """For each tool, the wrong ones from the most like it to the least."""
    stems = {entry: _stems(entry) for entry in entries}
    counts = Counter(stem for own in stems.values() for stem in own)

    def likeness(one: ToolTemplate, other: ToolTemplate) -> float:
        return (one.field == other.field) + sum(
            1 / counts[stem] for stem in sorted(stems[one] & stems[other])
        )

    return {
        entry: sorted(
            (other for other in entries if other is not entry and not other.broad),
            key=lambda other: -likeness(entry, other),
        )
        for entry in entries
    }


class _Templates:
    def __init__(self) -> None:
        entries = read_entries()
        self._objects = {entry.names[0]: entry for entry in entries if entry.names[0][0] == "&"}
        self._entries = [entry for entry in entries if entry.names[0][0] != "&"]
        self._with_parameters = [entry for entry in self._entries if entry.parameters]
        self._neighbours = _neighbours(self._entries)
        self._families = read_families()
        self._menus = read_menus()
        self._pools = read_pools()
        self._add_sentences(random.Random(0))

    def _add_sentences(self, rng: random.Random) -> None:
        """Requests, whole and broken off, for the judgement of whether a speaker has finished."""
        drawn = (self._request(rng.choice(self._entries), rng).sentence() for _ in range(SENTENCES_TO_CUT))
        whole = [text.rstrip(".?") for text in map(unmarked, drawn) if "{" not in text]
        cut = [text[: rng.choice(ends).end()] for text in whole if (ends := [*_MID_SENTENCE.finditer(text)])]
        self._pools |= {"whole_request": [*map(literal, whole)], "cut_request": [*map(literal, cut)]}

    def _request(self, entry: ToolTemplate, rng: random.Random) -> GeneratedRequest:
        return GeneratedRequest(entry, Grammar(self._pools, rng), self._objects)

    def _tool(self, entry: ToolTemplate, rng: random.Random) -> Tool:
        grammar, name = Grammar(self._pools, rng), rng.choice(entry.names)
        if rng.random() < 0.3:
            name = f"{entry.field}{rng.choice('.._')}{name}"
        verb, rest = entry.description.split(" ", 1)
        verbs = re.sub("(?<=[^aeiou])ys$", "ies", re.sub("(s|sh|ch|x|o)s$", r"\1es", verb + "s"))
        forms = (verb, verbs, verb.lower(), verbs.lower(), rest)
        description = grammar.say("@tool_description", forms.__getitem__)
        return Tool(
            name, description, {"properties": {rng.choice(one.names): {} for one in entry.parameters}}
        )

    def arguments(self, rng: random.Random) -> Example:
        entry = rng.choice(self._with_parameters)
        example = self._request(entry, rng).example()
        return replace(
            example, instructions=self._tool(entry, rng).instructions if rng.random() < 0.8 else ""
        )

    def tool_choice(self, rng: random.Random) -> Example:
        entry, grammar = rng.choice(self._entries), Grammar(self._pools, rng)
        count = 1 if rng.random() < 0.5 else rng.randint(2, 6)
        neighbours = self._neighbours[entry]
        offered = rng.sample(neighbours[: rng.choice((6, 6, 12, 25, len(neighbours)))], count)
        fits, chance = rng.random() > NO_TOOL_SHARE, rng.random()
        if fits or chance < 0.55 or (chance < 0.85 and not entry.near_misses):
            source = self._request(entry, rng).example().source
            offered[0] = entry if fits else offered[0]
        else:
            source = tidy(grammar.say(rng.choice(entry.near_misses) if chance < 0.85 else "@small_talk"))
            source = source[0].upper() + source[1:]
            source = tidy(grammar.say("@context", lambda _: source)) if rng.random() < 0.25 else source
            # A tool from the same field might serve the near miss.
            offered = rng.sample(neighbours[len(neighbours) // 4 :], count)
            offered[0] = entry if chance < 0.85 else offered[0]
        tools = [self._tool(one, rng) for one in offered]
        answer = tools[0].name if fits else None
        rng.shuffle(tools)
        return Example(source, (choice_of(tools),), {"tool": answer})

    def _finished(self, entry: ToolTemplate, rng: random.Random) -> str:
        """An earlier request and the assistant's report that it is done."""
        request = self._request(entry, rng)
        turns = [request.opening(), request.exchange() if rng.random() < 0.3 else ""]
        turns.append(Grammar(self._pools, rng).say("Assistant: @done"))
        return unmarked("\n".join(filter(None, turns)))

    def _history(self, used: list[ToolTemplate], rng: random.Random) -> list[str]:
        grammar = Grammar(self._pools, rng)
        chat = [grammar.say("@chat_turns") for _ in range(rng.choice((0, 0, 0, 1, 1, 2)))]
        turns = [*chat, *(self._finished(entry, rng) for entry in used)]
        rng.shuffle(turns)
        return [grammar.say("Assistant: @welcome")] * (rng.random() < 0.2) + turns

    def call_arguments(self, rng: random.Random) -> Example:
        """Arguments gathered over a call, whose earlier requests hold values that are not theirs."""
        entry = rng.choice(self._with_parameters)
        used = rng.sample(self._neighbours[entry][6:], rng.choice((0, 0, 1, 1, 2)))
        again = rng.random() < 0.2
        history = self._history([*used[:1], entry] if again else used, rng)
        example = self._request(entry, rng).conversation("\n".join(history))
        # A second request of one kind may or may not mean to keep the first one's other values.
        slots = tuple(slot for slot in example.slots if not again or slot.name in example.values)
        if not slots:
            return self.call_arguments(rng)
        return replace(example, slots=slots, instructions=self._tool(entry, rng).instructions)

    def call_tool(self, rng: random.Random) -> Example:
        """The tool for a call's last turn, whatever the earlier turns asked for."""
        entry, grammar = rng.choice(self._entries), Grammar(self._pools, rng)
        neighbours = self._neighbours[entry]
        others = rng.sample(neighbours[: rng.choice((6, 25, len(neighbours)))], rng.choice((0, 1, 2, 3, 4)))
        turns = self._history(others[: rng.choice((0, 1, 1, 2))], rng)
        request, chance = self._request(entry, rng), rng.random()
        fits, offered = chance < 0.52, [entry, *others]
        if chance < 0.6:
            turns += [self._finished(entry, rng)] * (fits and rng.random() < 0.1)
            turns += [request.opening(), *(request.exchange() for _ in range(rng.choice((0, 0, 1, 1, 2))))]
            turns += [grammar.say("@agreed_turns")] * (rng.random() < 0.1)
            offered = offered if fits else others or [neighbours[-1]]
        elif chance < 0.65:
            turns += [request.opening(), grammar.say("@dropped_turns")]
        else:
            turns += [self._finished(entry, rng)] * (rng.random() < 0.75)
            near = entry.near_misses and not others and rng.random() < 0.5
            last = grammar.say(rng.choice(entry.near_misses) if near else "(@closing|@small_talk|@enquiry)")
            turns.append(f"User: {last[0].upper()}{last[1:]}")
        tools = [self._tool(one, rng) for one in offered]
        answer = tools[0].name if fits else None
        rng.shuffle(tools)
        return Example(tidy(unmarked("\n".join(filter(None, turns)))), (choice_of(tools),), {"tool": answer})

    def orders(self, rng: random.Random) -> Example:
        return order(rng.choice(self._menus), Grammar(self._pools, rng))

    def judgements(self, rng: random.Random) -> Example:
        (family,) = rng.choices(self._families, [len(lines) for lines in self._families])
        return judgement(family, Grammar(self._pools, rng))


def request_draws() -> dict[str, Draw]:
    material = _Templates()
    return {
        "arguments": material.arguments,
        "tool_choice": material.tool_choice,
        "call_arguments": material.call_arguments,
        "call_tool": material.call_tool,
        "orders": material.orders,
        "judgements": material.judgements,
    }
