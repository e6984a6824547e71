"""A request for one tool, and the arguments that it gives."""

import re
from collections.abc import Mapping
from dataclasses import replace

from halfbeat.lab.training.examples import Example
from halfbeat.lab.training.generated.requests.grammar import Grammar, tidy
from halfbeat.lab.training.generated.requests.mentions import (
    OPENING,
    ArgumentMention,
    Mentions,
    unmarked,
    with_spans,
)
from halfbeat.lab.training.generated.requests.toolbox import ToolTemplate
from halfbeat.skeleton.slots import Kind, Slot

_NUMBERS = (Kind.INTEGER, Kind.NUMBER)
_COPIED = (Kind.TEXT, Kind.DATE, *_NUMBERS)
_SCALARS = (*_COPIED, Kind.CHOICE)
_BEFORE_VOWEL = re.compile(rf"\b([Aa])(?= {OPENING}?(?:(?!one)[aeioAEIO]|8|1[18]\b))")
_NEEDLESS_ON = re.compile(rf"\bon (?={OPENING}?(?:to(?:day|morrow|night)|yesterday|next |this (?!\w+[.?])))")
_QUESTION = re.compile(
    r"(what|how|who|when|where|which|why|is|are|was|were|do|does|did|can|could|will|would|has|have|am|should|any)\b",
    re.IGNORECASE,
)
_STATEMENT = re.compile(r"(i|we|my|our|the|a|an|it|there|let's|if|given|for|in|with|at|on|from)\b", re.I)


def in_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


class GeneratedRequest:
    def __init__(self, entry: ToolTemplate, grammar: Grammar, objects: Mapping[str, ToolTemplate]) -> None:
        self._entry, self._grammar, self._rng = entry, grammar, grammar.rng
        self._draw = Mentions(grammar, objects)
        self._parameters = list(entry.parameters)
        self._mentions = self._draw.of_all(entry.parameters)
        self._settings = objects["&settings"]
        self._said: set[int] = set()

    def sentence(self) -> str:
        """The request alone, with its marks."""
        spelled_out = self._mentions and self._rng.random() < 0.07
        text = tidy(
            self._spelled_out()
            if spelled_out
            else self._grammar.say(self._rng.choice(self._entry.phrasings), self._mention)
        )
        last_sentence = re.split(r"[.?] ", text)[-1]
        ending = "?" if _QUESTION.match(last_sentence) else self._rng.choice((".", ".", ""))
        bids = text[:1].islower() and not (_QUESTION.match(text) or _STATEMENT.match(text))
        if bids and text == last_sentence and self._rng.random() < 0.4:
            text, ending = self._frame("@polite", text), ""
        text += "" if text[-1] in ".?!" else ending
        return re.sub(r"(?:^|(?<=[.?] ))[a-z]", lambda letter: letter[0].upper(), text)

    def example(self) -> Example:
        rng, text = self._rng, self.sentence()
        if rng.random() < 0.2:
            text = self._with_setting(text)
        if rng.random() < 0.25:
            text = self._frame("@context", text if text[-1] in ".?!" else text + ".")
        if self._mentions and rng.random() < 0.16:
            count = min(rng.randint(1, 2), len(self._mentions))
            turns = [self._turns(index) for index in rng.sample(range(len(self._mentions)), count)]
            text = "\n".join([f"User: {text}", *filter(None, turns)])
        return self._labelled(text)

    def opening(self) -> str:
        """The user's first turn, which may name the task and none of its values."""
        if self._mentions and self._rng.random() < 0.3:
            task = self._entry.description
            return "User: " + self._frame("@bare_task", task[0].lower() + task[1:])
        return f"User: {self.sentence()}"

    def exchange(self) -> str:
        """Two turns in which the user gives a value that was asked for, or corrects one."""
        unsaid = [index for index in range(len(self._mentions)) if index not in self._said]
        if unsaid and (not self._said or self._rng.random() < 0.65):
            return self._asked(self._rng.sample(unsaid, min(len(unsaid), self._rng.choice((1, 1, 1, 2)))))
        if not self._said or not (other := self._another(index := self._rng.choice(sorted(self._said)))):
            return ""
        old, self._mentions[index] = self._mentions[index], other
        # Without its name, a value could belong to any slot of its kind.
        alike = sum(one.type == self._parameters[index].type for one in self._parameters)
        numbers = sum(one.slot.kind in _NUMBERS for one in self._mentions)
        plain = alike == 1 and (other.slot.kind not in _NUMBERS or numbers == 1)
        pattern = "(@bare_change|@bare_change|@named_change)" if plain else "@named_change"
        said = (self._name(index), other.bare, unmarked(old.bare))
        return self._frame(f"Assistant: @read_out\\nUser: {pattern}", *said)

    def conversation(self, before: str) -> Example:
        """The arguments after several turns. `before` is the earlier part of the call."""
        rng, turns = self._rng, [before, self.opening()]
        if rng.random() < 0.15 and (unsaid := self._unsaid_scalars()):
            self._said.add(index := rng.choice(unsaid))
            volunteered = self._frame("@volunteered_turns", self._name(index), self._mentions[index].bare)
            turns.insert(rng.randrange(2), volunteered)
        for _ in range(rng.choice((0, 1, 1, 2, 2, 3))):
            index, chance = rng.randrange(len(self._mentions)), rng.random()
            if chance < 0.4 and (offer := self._offer()):
                turns.append(offer)
            else:
                turns.append(self._turns(index) if chance < 0.5 else self.exchange())
        return self._labelled("\n".join(filter(None, turns)))

    def _offer(self) -> str:
        """The assistant names a value that the user has not. It counts only if the user then takes it."""
        if not (unsaid := self._unsaid_scalars()):
            return ""
        index, chance = self._rng.choice(unsaid), self._rng.random()
        name, words = self._name(index), self._mentions[index].bare
        if chance < 0.3:
            self._said.add(index)
            return self._frame("Assistant: @offer\\nUser: @taking", name, words)
        # The value is drawn again, so that one given later is not the one that was passed over.
        self._mentions[index] = self._another(index) or self._mentions[index]
        pattern = "@told_turns" if chance < 0.5 else "Assistant: @offer\\nUser: @passing"
        return self._frame(pattern, name, unmarked(words))

    def _unsaid_scalars(self) -> list[int]:
        kinds = (mention.slot.kind for mention in self._mentions)
        return [index for index, kind in enumerate(kinds) if kind in _SCALARS and index not in self._said]

    def _name(self, index: int) -> str:
        return in_words(self._mentions[index].slot.name)

    def _asked(self, indices: list[int]) -> str:
        self._said.update(indices)
        names = " and the ".join(map(self._name, indices))
        answers = self._rng.choice((" and ", ", ")).join(self._mentions[index].bare for index in indices)
        return self._frame("@asked_turns", names, answers)

    def _labelled(self, text: str) -> Example:
        text = _NEEDLESS_ON.sub("", _BEFORE_VOWEL.sub(r"\1n", tidy(text)))
        values = {
            self._mentions[index].slot.name: self._mentions[index].value for index in sorted(self._said)
        }
        slots = tuple(map(self._slot, range(len(self._mentions))))
        return Example(unmarked(text), slots, with_spans(values, text))

    def _frame(self, pattern: str, *parts: str) -> str:
        return self._grammar.say(pattern, parts.__getitem__)

    def _another(self, index: int) -> ArgumentMention | None:
        """A different value for the same parameter, to be corrected."""
        mention = self._mentions[index]
        if mention.slot.kind not in _SCALARS:
            return None
        other = self._draw.of(self._parameters[index])
        return other if unmarked(other.bare).lower() != unmarked(mention.bare).lower() else None

    def _mention(self, index: int) -> str:
        words, chance = self._mentions[index].words, self._rng.random()
        repeated = index in self._said
        self._said.add(index)
        if repeated or chance > 0.035 or len(words) > 30:
            return words
        if chance < 0.025 and (other := self._another(index)):
            return self._frame("@correction", other.words, words)
        return self._frame("@filler $1", words)

    def _spelled_out(self) -> str:
        """The tool's own description, and values given by their names."""
        count = len(self._mentions)
        self._said.update(chosen := self._rng.sample(range(count), self._rng.randint(-(-count // 2), count)))
        form = self._rng.choice(
            ("{}: {}", "{} = {}", "{} {}", "the {} is {}", "{} set to {}", "{1} as the {0}")
        )
        pairs = ", ".join(
            form.format(in_words(self._rng.choice(self._parameters[index].names)), self._mentions[index].bare)
            for index in chosen
        )
        task = self._entry.description
        return self._frame("$1(. |: |, | - )$2", task[0].lower() + task[1:], pairs)

    def _with_setting(self, text: str) -> str:
        """Add a parameter that any tool might have, and that few requests mention."""
        index = self._rng.randrange(len(self._settings.parameters))
        parameter = self._settings.parameters[index]
        taken = {word for other in self._parameters for name in other.names for word in name.split("_")}
        if any(taken.intersection(name.split("_")) for name in parameter.names):
            return text
        self._parameters.append(parameter)
        self._mentions.append(self._draw.of(parameter))
        if self._rng.random() < 0.6:
            return text
        last = len(self._mentions) - 1
        sentence = self._grammar.say(self._settings.phrasings[index], lambda _: self._mention(last))
        return f"{text}{'' if text[-1] in '.?!' else '.'} {sentence}."

    def _turns(self, index: int) -> str:
        """An exchange in which a value is given, withheld or changed."""
        mention = self._mentions[index]
        name = in_words(self._rng.choice(self._parameters[index].names))
        if index in self._said:
            if other := self._another(index):
                self._mentions[index] = other
                return self._frame("@change_turns", name, other.bare)
            return ""
        chance = self._rng.random()
        if chance < 0.2:
            return self._frame("@withheld_turns", name)
        self._said.add(index)
        if mention.slot.kind is Kind.BOOLEAN:
            return self._frame("@yes_turns" if mention.value else "@no_turns", name)
        if chance < 0.4 and (other := self._another(index)):
            return self._frame("@offer_turns", name, mention.bare, other.bare)
        return self._frame("@answer_turns", name, mention.bare)

    def _slot(self, index: int) -> Slot:
        """The slot, described in one of the ways that schemas are."""
        rng, slot = self._rng, self._mentions[index].slot
        required = rng.random() < (0.65 if index in self._said else 0.15)
        description = slot.description
        if not description.startswith(("Wh", "How ", "If ")) and rng.random() < 0.6:
            description = f"The {description[0].lower()}{description[1:]}"
        description += rng.choice((".", ".", ""))
        if slot.kind in _COPIED and rng.random() < 0.2 and (other := self._another(index)):
            shown = re.search(f"{OPENING}([^\uf000]*)", other.bare)
            pattern = "@such_as" if required else "(@such_as|@by_default)"
            description = self._frame(pattern, description.rstrip("."), shown[1] if shown else other.bare)
        return replace(slot, description=description, required=required)
