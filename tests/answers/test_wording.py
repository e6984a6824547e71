"""From a document's text to what is said, with no model."""

from itertools import pairwise

import pytest

from halfbeat.answers.wording import (
    GO_ON,
    MOST_WORDS,
    citation,
    extreme,
    worded,
)
from halfbeat.documents.files import read_pieces

PLANS = """# Plans

| Plan | Price | Days |
|---|---|---|
| Starter | $95 | 5 days |
| Flex | $1,210.50 | 12 days |
| Taster | $95 | 1 day |
| Team | On request | |
"""


@pytest.fixture
def pieces(tmp_path):
    def read(text, kind=None, name="page.md"):
        (file := tmp_path / name).write_text(text, encoding="utf-8")
        return [piece for piece in read_pieces(file) if kind in (None, piece.kind)]

    return read


def whole(piece):
    return worded(piece, range(len(piece.parts)))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "We are shut on:\n\n- May Day\n- Easter\n- Christmas",
            "We are shut on: May Day, Easter, and Christmas.",
        ),
        ("Bring:\n\n- a passport, or\n- a licence.", "Bring: a passport or a licence."),
        ("Rooms:\n\n- Saddle, 4 seats\n- Spoke, 8 seats", "Rooms: Saddle, 4 seats; and Spoke, 8 seats."),
        ("Bring:\n\n- a towel", "Bring: a towel."),
        (
            "To print:\n\n1. Send the file.\n2. Tap your card\n3. Press Start.",
            "To print: First, send the file. Then tap your card. Finally, press Start.",
        ),
        ("**Which cards do you take?**\n\n- Visa\n- Amex", "Visa and Amex."),
        ("## Can I park?\n\nBikes only.", "Bikes only."),
        ("Q: Can I park?\nA: Bikes only.", "Bikes only."),
        ("Q: Can I park?\n\nA: Bikes only.", "Bikes only."),
        ("**Can I park?** Bikes only.", "Bikes only."),
    ],
)
def test_a_list_steps_or_an_answer_is_said_whole_and_without_its_question(pieces, text, said):
    [piece] = pieces(f"# Help\n\n{text}\n")
    assert whole(piece) == [said]
    assert ("?" in text) == ("?" in piece.topic)


def test_a_table_gives_its_rows_its_columns_and_the_list_of_its_rows(pieces):
    starter, _, _, team, names, price, days = pieces(PLANS)
    assert worded(starter, [0]) == ["For Starter, price: $95."]
    assert whole(starter) == ["For Starter, price: $95; days: 5 days."]
    assert whole(team) == ["For Team, price: On request."]
    assert whole(names) == ["Starter, Flex, Taster, and Team."]
    assert worded(price, [1]) == ["For Flex, price: $1,210.50."]
    assert whole(days) == ["Days: Starter, 5 days; Flex, 12 days; and Taster, 1 day."]
    assert starter.passage.text == "Plan: Starter; Price: $95; Days: 5 days."


def test_a_row_of_equal_cells_says_it_once(pieces):
    [row] = pieces("| Day | Opens | Closes |\n|---|---|---|\n| Sunday | Closed | Closed |\n")
    assert whole(row) == ["For Sunday, Closed."]


def test_the_least_and_the_most_are_computed_only_from_amounts_in_one_unit(pieces):
    price, days = pieces(PLANS, "column")
    assert (extreme(price, most=False), extreme(days, most=False), extreme(days, most=True)) == ([], [2], [1])
    price, _ = pieces(PLANS.replace("On request", "$300"), "column")
    assert (extreme(price, most=False), extreme(price, most=True)) == ([0, 2], [1])


def test_a_long_list_says_how_many_more_there_are_and_loses_none(pieces):
    items = [f"room number {number}" for number in range(45)]
    [piece] = pieces("We let:\n\n" + "".join(f"- {item}\n" for item in items))
    first, second, last = turns = whole(piece)
    assert first.endswith(f"There are {45 - first.count('room')} more. {GO_ON}") and second.endswith(GO_ON)
    assert last.endswith("and room number 44.")
    assert sum(turn.count("room") for turn in turns) == 45
    assert max(len(turn.split()) for turn in turns) <= MOST_WORDS


def test_each_sentence_of_a_long_paragraph_is_in_a_piece_with_the_next(pieces):
    sentences = [
        f"Rule {number} has exactly fifteen words in it, which is enough for this small test."
        for number in range(9)
    ]
    parts = [piece.parts for piece in pieces(" ".join(sentences))]
    assert len(parts) == 4
    for rule, exception in pairwise(sentences):
        assert any(rule in each and exception in each for each in parts)


def test_nested_fields_are_a_row(pieces):
    rows = pieces("# Talks\n\n- Keynote\n  - Room: Hall A\n  - Time: 9 am\n", "row")
    assert [worded(row, [1]) for row in rows] == [["For Keynote, time: 9 am."]]


def test_a_reply_starts_at_the_sentence_of_a_late_short_answer(pieces):
    [piece] = pieces("On weekdays we open at 7 am and close at 9 pm. On Saturdays we close at 5 pm.")
    assert worded(piece, [0, 1], "5 pm") == ["On Saturdays we close at 5 pm."]


def test_a_rule_comes_with_the_sentence_after_it_unless_that_only_asks(pieces):
    [piece] = pieces("Dogs are welcome. Not in the yurts. Have a boat? The ramp is free.")
    assert worded(piece, [0]) == ["Dogs are welcome. Not in the yurts."]
    assert worded(piece, [1]) == ["Not in the yurts."]


@pytest.mark.parametrize(
    ("before", "short", "opening"),
    [(2, "the basement", ""), (12, "the basement", "The basement. "), (12, "iPads", "iPads. ")],
)
def test_a_short_answer_that_would_come_late_is_said_first(pieces, before, short, opening):
    [piece] = pieces(sentence := f"Well{' now' * before} the basement has iPads.")
    assert worded(piece, [0], short) == [opening + sentence]


@pytest.mark.parametrize(
    ("file", "name"), [("bike_rules.md", "the bike rules document"), ("a/scan-0042-v3.pdf", "the documents")]
)
def test_a_source_is_named_if_its_name_can_be_said(file, name):
    assert citation(file) == f"That is according to {name}."
