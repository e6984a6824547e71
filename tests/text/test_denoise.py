import numpy as np
import pytest

from halfbeat import hub
from halfbeat.text.canvas import GROWN_WIDTH, SLOT_WIDTH, Canvas, Vocabulary
from halfbeat.text.denoise import MOST_PASSES, denoise

SOURCE = "Dana ordered 1,250 oat lattes for the big team meeting on the second floor of the old mill at noon."


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(hub.model_file(hub.MODERNBERT, "tokenizer.json"))


class ScriptedReader:
    """Believes in the given values for each slot equally, and has no opinion on where they stand."""

    def __init__(self, canvas, values):
        self.canvas, self.values, self.seen = canvas, values, []

    def logits(self, tail, candidates):
        self.seen.append([list(slot.tokens) for slot in self.canvas.slots])
        vocabulary, logits = self.canvas.vocabulary, np.full((len(tail), len(candidates)), -20.0)
        for place, values in zip(self.canvas.tail()[1], self.values, strict=True):
            for value in values:
                tokens = (vocabulary.encode(f" {value}") if value else []) + [vocabulary.blank] * GROWN_WIDTH
                for row, token in zip(range(place.start, place.stop), tokens, strict=False):
                    logits[row, candidates.index(token)] = 0
        return logits

    def pointers(self, place):
        values = self.values[[slot.start for slot in self.canvas.tail()[1]].index(place)]
        scores = np.full((2, len(self.canvas.source_tokens) + 1), -10.0)
        lefts, rights = np.array([(-1, -1), *self.canvas.source_offsets]).T
        for value in values:
            start = self.canvas.source.index(f" {value}") if value else -1
            scores[0, lefts == start] = scores[1, rights == (start + len(value) + 1 if value else -1)] = 0
        return scores


def fill(vocabulary, *values, source=SOURCE):
    canvas = Canvas(vocabulary, source, "Fill in the order.", [f"slot {i}" for i in range(len(values))])
    result = denoise(canvas, reader := ScriptedReader(canvas, values), 0.3)
    return [canvas.source[slice(*value.span)].strip() for value in result.values], result.passes, reader.seen


def test_sure_slots_are_all_filled_in_one_pass(vocabulary):
    assert fill(vocabulary, ["Dana"], ["oat lattes"], [""])[:2] == (["Dana", "oat lattes", ""], 1)


def test_unsure_places_wait_while_sure_ones_are_committed(vocabulary):
    _, passes, seen = fill(vocabulary, ["Dana"], ["the big", "the big team meeting on the second"])
    assert passes == 2
    assert vocabulary.mask not in seen[1][0]
    assert [token == vocabulary.mask for token in seen[1][1][:5]] == [False, False, True, True, True]


def test_a_slot_grows_for_a_long_value(vocabulary):
    long = "the big team meeting on the second floor of the old mill"
    assert fill(vocabulary, [long])[:2] == ([long], 1)


def test_a_grown_slot_is_denoised_again_while_its_end_is_in_doubt(vocabulary):
    _, _, seen = fill(vocabulary, [SOURCE[: SOURCE.index(end)] for end in (" oat", " the big", " of the")])
    assert [len(slots[0]) for slots in seen] == [SLOT_WIDTH, GROWN_WIDTH]


def test_an_empty_source_holds_no_value(vocabulary):
    assert fill(vocabulary, [""], source="")[0] == [""]


def test_any_logits_give_whole_words_of_the_source(vocabulary):
    rng = np.random.default_rng(0)

    class Noise:
        def logits(self, tail, candidates):
            return rng.normal(0, 5, (len(tail), len(candidates)))

        def pointers(self, place):
            return rng.normal(0, 5, (2, len(canvas.source_tokens) + 1))

    for _ in range(100):
        canvas = Canvas(vocabulary, SOURCE, "", ["a", "b"])
        result = denoise(canvas, Noise(), 0)
        assert result.passes <= MOST_PASSES
        for value in result.values:
            assert set(canvas.source[slice(*value.span)].rstrip(".").split()) <= set(
                SOURCE.rstrip(".").split()
            )


def test_a_mask_in_a_users_text_stays_text(vocabulary):
    canvas = Canvas(vocabulary, "The code is [MASK] [SEP].", "[MASK]?", ["code"])
    assert not {vocabulary.mask, vocabulary.end} & set(canvas.head)
