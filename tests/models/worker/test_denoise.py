"""The loop and its constraints, with readers whose beliefs the test sets."""

import numpy as np
import pytest

from halfbeat.models.worker.assembly import Assembly
from halfbeat.models.worker.canvas import GAP_WIDTH, GROWN_WIDTH, Canvas, Vocabulary, in_words
from halfbeat.models.worker.denoise import MOST_PASSES, PassOutput, denoise
from halfbeat.models.worker.windows import WINDOW_TOKENS, tidy, windows
from halfbeat.runtime import hub
from halfbeat.settings import MODERNBERT
from halfbeat.skeleton.slots import Kind, Limit, Option, Slot
from halfbeat.skeleton.values import conform_all, read_value

SOURCE = "Dana ordered 1,250 oat lattes for the big team meeting on the second floor of the old mill at noon."
SIZES = (Option("small"), Option("extra_large"))
LINE = Slot("line", Kind.OBJECT, fields=(Slot("what"), Slot("count", Kind.INTEGER, required=False)))


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(hub.model_file(MODERNBERT, "tokenizer.json"))


class Believer:
    """Points equally at each of the quotes or options given for a gap, and at nothing if there are none."""

    def __init__(self, canvas, beliefs):
        self.canvas, self.beliefs, self.seen = canvas, beliefs, []

    def looks(self, candidates):
        self.seen.append([list(gap.tokens) for gap in self.canvas.gaps])
        yield PassOutput(
            [self.pointers(*each) for each in zip(self.canvas.gaps, self.beliefs, strict=True)], None
        )

    def pointers(self, gap, beliefs):
        options = [option.value for option in gap.field.options]
        scores = np.full((2, len(options or self.canvas.source_tokens) + 1), -20.0)
        scores[:, 0] = 0
        lefts, rights = np.array(self.canvas.offsets).reshape(-1, 2).T
        for belief in beliefs:
            if options:
                scores[:, options.index(belief) + 1] = 20
            else:
                start = self.canvas.source.index(belief)
                scores[0, np.searchsorted(rights, start, "right") + 1] = 20
                scores[1, np.searchsorted(lefts, start + len(belief))] = 20
        return scores


def values_of(canvas, slots, reader):
    passes = list(denoise(canvas, reader, read_value))
    picks = {gap.field.address: guess.picks for gap, guess in passes[-1].items()}
    return Assembly(slots, picks).values, len(passes)


def fill(vocabulary, slots, *beliefs, source=SOURCE):
    canvas = Canvas(vocabulary, source, slots)
    values, passes = values_of(canvas, slots, reader := Believer(canvas, beliefs))
    return list(values.values()), passes, reader.seen


def test_sure_slots_of_every_kind_are_filled_in_one_pass(vocabulary):
    slots = [
        Slot("who"),
        Slot("count", Kind.INTEGER),
        Slot("size", Kind.CHOICE, options=SIZES),
        Slot("oat", Kind.BOOLEAN),
        Slot("phone", required=False),
    ]
    filled = fill(vocabulary, slots, ["Dana"], ["1,250"], ["extra_large"], [True], [])
    assert filled[:2] == (["Dana", 1250, "extra_large", True, None], 1)


def test_an_unsure_slot_grows_and_is_denoised_again_with_the_sure_ones_in_view(vocabulary):
    events = ["the big", "the big team meeting on the second"]
    _, passes, seen = fill(vocabulary, [Slot("who"), Slot("event")], ["Dana"], events)
    assert passes == 2
    assert seen[0] == [[vocabulary.mask] * GAP_WIDTH] * 2
    assert seen[1] == [
        vocabulary.encode(" Dana"),
        vocabulary.encode(" the big") + [vocabulary.mask] * (GROWN_WIDTH - 2),
    ]


def test_an_unsure_slot_leaves_alone_the_words_that_another_is_sure_of(vocabulary):
    slots = [Slot("floor"), Slot("building")]
    for floor, building in [("second floor", "old mill"), ("old mill", "second floor")]:
        assert fill(vocabulary, slots, [floor], ["second floor", "old mill"])[0] == [floor, building]


def test_a_value_may_be_longer_than_its_gap(vocabulary):
    long = SOURCE[SOURCE.index("oat") : -1]
    assert fill(vocabulary, [Slot("what")], [long])[:2] == ([long], 1)


@pytest.mark.parametrize(
    ("slot", "quote"),
    [
        (Slot("count", Kind.INTEGER, maximum=1000), "1,250"),
        (Slot("count", Kind.INTEGER), "Dana"),
        (Slot("day", Kind.DATE), "noon"),
        (Slot("code", pattern=r"^\d+$"), "oat lattes"),
    ],
)
def test_belief_in_an_illegal_value_gives_no_other_value(vocabulary, slot, quote):
    assert fill(vocabulary, [slot], [quote])[0] == [None]


def test_a_limit_picks_the_contender_that_keeps_it(vocabulary):
    slot = Slot("event", words=Limit(most=3))
    assert fill(vocabulary, [slot], ["big team meeting", "big team meeting on the second floor"])[0] == [
        "big team meeting"
    ]


def test_an_unmentioned_flag_is_false_only_if_it_is_required(vocabulary):
    slots = [Slot("iced", Kind.BOOLEAN), Slot("decaf", Kind.BOOLEAN, required=False)]
    assert fill(vocabulary, slots, [], [])[0] == [False, None]


def test_list_items_keep_their_own_fields(vocabulary):
    source = "A latte, 2 flat whites and 3 teas"
    slots = [Slot("lines", Kind.LIST, item=LINE)]
    beliefs = ["latte", "2", "3"], ["latte", "flat whites", "teas"], ["2", "3"]
    assert fill(vocabulary, slots, *beliefs, source=source)[0] == [
        [{"what": "latte", "count": None}, {"what": "flat whites", "count": 2}, {"what": "teas", "count": 3}]
    ]


def test_an_object_with_any_keys_is_read_as_pairs(vocabulary):
    slots = [Slot("marks", Kind.OBJECT, item=Slot("mark", Kind.INTEGER))]
    beliefs = ["art", "maths"], ["art", "maths"], ["71", "85"]
    assert fill(vocabulary, slots, *beliefs, source="art 71, maths 85")[0] == [{"art": 71, "maths": 85}]


@pytest.mark.parametrize("source", [SOURCE, "", " ", "\n\n", "😀"])
def test_any_scores_give_legal_values_of_whole_words(vocabulary, source):
    rng = np.random.default_rng(0)
    slots = [
        Slot("text"),
        Slot("count", Kind.INTEGER),
        Slot("size", Kind.CHOICE, options=SIZES),
        Slot("words", Kind.LIST, item=Slot("word")),
    ]

    class Noise:
        def looks(self, candidates):
            gaps = list(zip(canvas.gaps, canvas.tail()[1], strict=True))
            yield PassOutput(
                [rng.normal(0, 5, (2, len(canvas.targets(*each)))) for each in gaps],
                [rng.normal(0, 5, (len(gap.tokens), len(candidates))) for gap, _ in gaps],
            )

    for _ in range(40):
        canvas = Canvas(vocabulary, source, slots)
        values, passes = values_of(canvas, slots, Noise())
        assert passes <= MOST_PASSES
        assert conform_all(slots, values) == values
        assert values["count"] in (None, 1250, 2)
        for text in filter(None, [values["text"], *values["words"]]):
            assert set(text.rstrip(".").split()) <= set(source.rstrip(".").split())


def test_a_mask_in_a_users_text_stays_text(vocabulary):
    canvas = Canvas(
        vocabulary, "The code is [MASK] [SEP].", [Slot("[MASK]", description="[MASK]")], "[MASK]?"
    )
    tokens = canvas.head + canvas.tail()[0]
    assert (tokens.count(vocabulary.mask), tokens.count(vocabulary.end)) == (GAP_WIDTH, 2)


@pytest.mark.parametrize("name", ["dueDate", "due_date", "DUE_DATE", "due.date", "Due  date"])
def test_names_read_alike(name):
    assert in_words(name).lower() == "due date"


def test_spacing_is_tidied():
    assert tidy("\ufeff a      b \r\n\r\n \r\n\r\n  c\n") == "a  b\n\nc"


@pytest.mark.parametrize("piece", ["Row {} costs 5.\n", "word{} ", "x{}"])
def test_windows_overlap_and_cover_the_source(vocabulary, piece):
    source = "".join(map(piece.format, range(900)))
    starts, ends = zip(*windows(vocabulary, source), strict=True)
    assert (starts[0], ends[-1]) == (0, len(source))
    assert all(start < end for start, end in zip(starts[1:], ends, strict=False))
    sizes = [len(vocabulary.encode(source[start:end])) for start, end in zip(starts, ends, strict=True)]
    assert max(sizes) <= WINDOW_TOKENS * 1.2
