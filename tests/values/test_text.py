import pytest

from halfbeat.values.text import Passage, split_sentences


def test_text_joins_the_sentences():
    assert Passage("Hours", ("We open at 7.", "We close at 9.")).text == "We open at 7. We close at 9."


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        ["No full stop"],
        ["Is it open?", "Yes!", "Come in."],
        ["Ask Dr. Ames or Mrs. J. R. Bell.", "Both know."],
        ["It costs $3.50.", "Version 2.1 is out."],
        ["Bring ID, e.g. A4 papers, by 9 a.m. on Monday."],
        ["We open at 9 a.m.", "The cafe opens later."],
        ["We open at 9 a.m. Monday to Friday."],
        ["The U.S. Navy is on St. Mark Street."],
        ["See No. 5 and Fig. 2 by Jan. 3.", "The answer is no.", "Sorry."],
        ["Go to room 4B.", "Lunch is there."],
        ['She said "Stop."', "(Nobody did.)", '"Why?" he asked.'],
        ["1850. The mill opened.", "It closed in 1920.", "40 people left."],
        ["Write to help@example.com.", "iPhones work too."],
    ],
)
def test_splits_only_at_sentence_ends(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_collapses_whitespace():
    assert split_sentences("  One\r\n two.\tThree\u00a0four. ") == ["One two.", "Three four."]


def test_cuts_a_long_sentence_at_its_strongest_clause_mark():
    first, second = "word " * 39 + "end;", "word " * 19 + "pause, " + "word " * 29 + "end."
    assert split_sentences(f"{first} {second}") == [first, second]


def test_bounds_a_sentence_without_any_marks():
    assert [len(piece.split()) for piece in split_sentences("word " * 141)] == [70, 66, 5]
