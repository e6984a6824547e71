"""A caller's turn as a skeleton: what kinds of thing it does, which tools it asks for, and its values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from halfbeat.models.worker.assembly import Assembly
from halfbeat.models.worker.canvas import Canvas, Field, Gap, Vocabulary
from halfbeat.models.worker.denoise import PassOutput
from halfbeat.models.worker.guesses import Guesser
from halfbeat.models.worker.picks import ReadValue
from halfbeat.models.worker.sharing import shared_out
from halfbeat.skeleton.slots import Kind, Option, Slot
from halfbeat.skeleton.tools import Tool
from halfbeat.values.text import split_sentences

PLACES = ("first", "second", "third", "fourth", "last")
SMALL_TALK = (
    *("greeting", "how_are_you", "thanks", "goodbye", "apology", "bad_news", "complaint"),
    *("who_are_you", "what_can_you_do", "are_you_there", "acknowledges", "chat"),
)
# In the order of the adapter's classes. One more follows: that the caller calls a slot's value wrong.
KINDS = (
    *("asks", "agrees", "refuses", "abandons", "unsure", "person", "repeat", "hold", "nothing"),
    *PLACES,
    *SMALL_TALK,
)
WRONG = len(KINDS)
CALLER = Slot("caller's own name", required=False)
MOST_AGENT_WORDS, MOST_EARLIER_WORDS, MOST_PURPOSE_WORDS = 45, 25, 20


def turn_source(said: str, agent: str = "", earlier: str = "", for_tools: bool = True) -> str:
    """With no tools, only the agent's question matters, and each token costs time."""
    if not for_tools:
        earlier, agent = "", "".join(split_sentences(agent)[-1:]) * agent.endswith("?")
    lines = (
        ("User", earlier.split()[-MOST_EARLIER_WORDS:]),
        ("Assistant", agent.split()[-MOST_AGENT_WORDS:]),
        ("User", said.split()),
    )
    return "\n".join(" ".join([f"{speaker}:", *words]) for speaker, words in lines if words)


def same_meaning(examples: Sequence[str]) -> Slot:
    """It is filled if the turn means what the examples do."""
    return Slot("means the same as", Kind.CHOICE, options=(Option("this", " / ".join(examples)),))


class TurnCanvas(Canvas):
    """With `tools` as None, it asks only for the values of `slots`."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        source: str,
        slots: Sequence[Slot],
        instructions: str = "",
        tools: Sequence[Tool] | None = None,
    ) -> None:
        super().__init__(vocabulary, source, slots, instructions)
        own = [] if tools is None else [Slot("kind")]
        if tools:
            options = tuple(map(_option, tools))
            own += [Slot("tool", Kind.CHOICE, options=options), Slot("second tool")]
        self.own = [Gap(vocabulary, Field((slot.name,), slot)) for slot in own]
        self.slots, self.tools, self.gaps = slots, tools or (), [*self.own, *self.gaps]
        for gap in self.gaps:
            if gap in self.own or gap.option_places:
                gap.tokens = [vocabulary.mask]

    def targets(self, gap: Gap, place: slice) -> list[int]:
        """Both requests choose from one list of the tools."""
        if gap in self.own[2:]:
            gap, place = self.own[1], self.tail()[1][1]
        return super().targets(gap, place)


@dataclass(frozen=True)
class TurnReading:
    kinds: dict[str, float]  # The chance of each. A turn may be of several.
    requests: list[dict[str, float]]  # For the first and the second, each tool's chance. The rest is none's.
    values: Assembly
    spans: dict[str, tuple[int, int]]  # Where in the source each copied value stands.
    wrong: frozenset[str]  # The slots that it calls wrong, or gives something that is no value for.

    @classmethod
    def of(cls, canvas: TurnCanvas, look: PassOutput, read_value: ReadValue) -> "TurnReading":
        assert look.classes is not None
        chances, ends = 1 / (1 + np.exp(-look.classes)), [each[:2] for each in look.pointers]
        logits = (each.mean(axis=0) for each in ends[1 : len(canvas.own)])
        shares = (np.exp(each - np.logaddexp.reduce(each))[1:].tolist() for each in logits)
        gaps = [*enumerate(canvas.gaps)][len(canvas.own) :]
        guesser = Guesser(canvas, read_value)
        guesses = {gap: guesser.guess(gap, ends[at], None) for at, gap in gaps}
        picks = {  # The caller's name may well be an argument too.
            gap.field.address: guess.picks
            for is_caller in (False, True)
            for gap, guess in shared_out(
                canvas.source,
                {gap: guesses[gap] for gap in guesses if (gap.field.slot.name == CALLER.name) == is_caller},
            ).items()
        }
        own_words, wrong = canvas.source.rfind("User: "), set()
        for at, gap in gaps:
            start = int(ends[at][0].argmax()) if not (gap.option_places or gap.field.repeated) else 0
            is_given = start and canvas.offsets[start - 1][0] >= own_words
            is_read = any(pick.presence >= 0.5 for pick in picks[gap.field.address])
            if chances[at, WRONG] > 0.5 or (is_given and not is_read):
                wrong.add(gap.field.address[0])
        return cls(
            dict(zip(KINDS, chances[0, :WRONG].tolist(), strict=True)) if canvas.own else {},
            [{tool.name: share for tool, share in zip(canvas.tools, each, strict=True)} for each in shares],
            Assembly(canvas.slots, picks),
            {address[0]: found[0].span for address, found in picks.items() if found and found[0].span[1]},
            frozenset(wrong),
        )


def _option(tool: Tool) -> Option:
    whole = tool.other_agent or Option(tool.name, tool.description)
    purpose = "".join(split_sentences(whole.description)[:1]).split()[:MOST_PURPOSE_WORDS]
    return Option(whole.value, " ".join(purpose))
