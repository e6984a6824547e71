"""From a document's text to what is said, with no model."""

from datetime import datetime
from itertools import pairwise

import pytest

from halfbeat.answers import computed, wording
from halfbeat.answers.wording import GO_ON, MOST_WORDS, Quote, citation
from halfbeat.documents.files import read_pieces
from halfbeat.documents.pieces import joined

COLUMN_KINDS = {"Days": "plural", "Opens": "verb", "Closes": "verb", "Weekend": "case"}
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


def worded(piece, parts, *more):
    return said([Quote(piece, parts)], *more)


def said(quotes, *more):
    return wording.worded(quotes, lambda name: COLUMN_KINDS.get(name, "noun"), *more)


def whole(piece):
    return worded(piece, range(len(piece.parts)))


@pytest.mark.parametrize(
    ("text", "reply"),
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
        ("**What is banned?**\n\nWe refuse:\n\n- cash\n- gas", "We refuse: cash and gas."),
        ("## Can I park?\n\nBikes only.", "Bikes only."),
        ("Q: Can I park?\nA: Bikes only.", "Bikes only."),
        ("Q: Can I park?\n\nA: Bikes only.", "Bikes only."),
        ("**Can I park?** Bikes only.", "Bikes only."),
    ],
)
def test_a_list_steps_or_an_answer_is_said_whole_and_without_its_question(pieces, text, reply):
    [piece] = pieces(f"# Help\n\n{text}\n")
    assert whole(piece) == [reply]
    assert ("?" in text) == ("?" in piece.topic)


def test_a_table_gives_its_rows_its_columns_and_the_list_of_its_rows(pieces):
    starter, _, _, team, names, price, days = pieces(PLANS)
    assert worded(starter, [0]) == ["For Starter, the price is $95."]
    assert whole(starter) == ["For Starter, the price is $95, and the days are 5 days."]
    assert whole(team) == ["For Team, the price is On request."]
    assert whole(names) == ["Starter, Flex, Taster, and Team."]
    assert worded(price, [1]) == ["For Flex, the price is $1,210.50."]
    assert whole(days) == ["Days: Starter, 5 days; Flex, 12 days; and Taster, 1 day."]
    assert starter.passage.text == "Plan: Starter; Price: $95; Days: 5 days."


def test_a_row_of_equal_cells_says_it_once(pieces):
    [row] = pieces("| Day | Opens | Closes |\n|---|---|---|\n| Sunday | Closed | Closed |\n")
    assert whole(row) == ["For Sunday, it's Closed."] == worded(row, [0])


@pytest.mark.parametrize(
    ("name", "cell", "clause"),
    [
        ("Opens", "9 am", "it opens 9 am"),
        ("Weekend", "$5", "weekend, it's $5"),
        ("Parking", "Yes", "parking: Yes"),
        ("Note", "Ring the bell first.", "note: Ring the bell first"),
    ],
)
def test_a_cell_becomes_a_sentence(pieces, name, cell, clause):
    [row] = pieces(f"| Place | {name} |\n|---|---|\n| Shop | {cell} |\n")
    assert whole(row) == [f"For Shop, {clause}."]


def test_the_least_and_the_most_come_from_the_whole_column_or_it_is_read_out(pieces):
    starter, flex, *_, price, days = section = pieces(PLANS)
    assert computed.extreme(Quote(starter, [1]), section, most=True) == (days, [1])
    assert computed.extreme(Quote(days, [1]), section, most=False) == (days, [2])
    assert computed.extreme(Quote(flex, [0]), section, most=False) == (price, range(4))
    _, flex, *_, price, _ = section = pieces(PLANS.replace("On request", "$300"))
    assert computed.extreme(Quote(flex, [0]), section, most=False) == (price, [0, 2])


def test_the_latest_and_earliest_days_come_from_their_hours(pieces):
    week = "| Day | Hours |\n|---|---|\n| Mon | 9am to 5.30pm |\n| Tue | 9am - 8pm |\n| Wed | 7am to 6pm |\n"
    *_, hours = section = pieces(week + "| Sat | 10am to noon |\n| Sun | Closed |\n")
    assert computed.extreme(Quote(hours, [0]), section, most=True) == (hours, [1])
    assert computed.extreme(Quote(hours, [0]), section, most=False) == (hours, [2, 3])
    *_, ages = section = pieces("| Class | Ages |\n|---|---|\n| Cubs | 9 to 11 |\n| Tots | 2 to 4 |\n")
    assert computed.extreme(Quote(ages, [0]), section, most=True) == (ages, range(2))


def test_a_sentence_that_stands_in_two_places_is_said_once(pieces):
    one, other = pieces("## Perks\n\nReferrals earn $500.\n\n## Hiring\n\nReferrals earn $500.\n")
    assert said([Quote(one, [0]), Quote(other, [0])]) == ["Referrals earn $500."]


def test_of_two_things_the_one_asked_for_comes_first(pieces):
    starter, flex, taster, *_ = pieces(PLANS)
    quotes, name = computed.compared([Quote(starter, [0]), Quote(flex, [0])], more=True)
    assert said(quotes, "", name) == [
        "Flex. For Flex, the price is $1,210.50. For Starter, the price is $95."
    ]
    assert computed.compared([Quote(starter, [0]), Quote(taster, [0])], more=True)[1] == ""


def test_a_total_is_said_with_what_it_is_made_of(pieces):
    starter, flex, *_ = pieces(PLANS)
    quotes, total = computed.totalled([], [("two", "$95", starter, 0), ("", "$1,210.50", flex, 0)])
    assert said(quotes, "", "", total) == [
        "For Starter, the price is $95. For Flex, the price is $1,210.50. "
        "2 times $95 plus $1,210.50 comes to $1,400.50."
    ]


@pytest.mark.parametrize(
    "text",
    [
        "| Day | Opens | Closes |\n|---|---|---|\n| Monday | 8 am | 6 pm |\n| Tuesday | 9 am | 5 pm |",
        "| Day | Hours |\n|---|---|\n| Monday | 8 am to 6 pm |\n| Tuesday | 9 am to 5 pm |",
        "| Place | Monday | Tuesday |\n|---|---|---|\n| Shop | 8 am to 6 pm | 9 am to 5 pm |",
        "Hours:\n\n- Monday: 8 am to 6 pm\n- Tuesday: 9 am to 5 pm",
        "On Mondays we open from 8 am to 6 pm. On Tuesdays it's 9 am to 5 pm.",
    ],
)
@pytest.mark.parametrize(("hour", "verdict"), [(8, computed.CLOSED), (9, computed.OPEN)])
def test_whether_it_is_open_now_comes_with_todays_hours(pieces, text, hour, verdict):
    for piece in (section := pieces(text)):
        if piece.kind != "list" or piece.lead:
            tuesday = datetime(2026, 1, 6, hour)
            quotes, opening = computed.open_now([Quote(piece, range(len(piece.parts)))], section, tuesday)
            assert opening == verdict and "9 am" in said(quotes)[0] and "8 am" not in said(quotes)[0]


@pytest.mark.parametrize(
    ("answer", "verdict", "reply"),
    [
        ("Yes, parking is free here.", "yes", "Yes, parking is free here."),
        ("Yes, parking is free here.", "no", "No. Parking is free here."),
        ("Yes, parking is free here.", "", "Parking is free here."),
        ("Parking is free.", "no", "No. Parking is free."),
        ("No fee is charged.", "yes", "Yes. No fee is charged."),
        ("Yes, it is.", "no", "Is parking free? Yes, it is."),
        ("Yes.", "", "Is parking free? Yes."),
        ("Yes.", "yes", "Yes."),
    ],
)
def test_an_faqs_own_yes_or_no_is_kept_only_if_it_is_the_callers(pieces, answer, verdict, reply):
    [piece] = pieces(f"# Help\n\n## Is parking free?\n\n{answer}")
    assert worded(piece, [0], "", verdict) == [reply]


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
    first, second, _, last = pieces(" ".join(sentences))
    assert [each.parts for each in joined([first, second, last])] == [(*sentences[:5],), last.parts]


def test_of_a_long_list_the_items_with_the_questions_words_are_read(pieces):
    [piece] = pieces("We sail to:\n\n" + "".join(f"- Gull Rock {each}\n" for each in range(60)) + "- Skye\n")
    assert piece.shown("Do you go to Skye?") == [*range(18), 60]


def test_nested_fields_are_a_row(pieces):
    rows = pieces("# Talks\n\n- Keynote\n  - Room: Hall A\n  - Time: 9 am\n", "row")
    assert [worded(row, [1]) for row in rows] == [["For Keynote, the time is 9 am."]]


def test_a_late_short_answer_opens_the_reply(pieces):
    [piece] = pieces(text := "On weekdays we open at 7 am and close at 9 pm. On Saturdays we close at 5 pm.")
    assert worded(piece, [0, 1], "5 pm") == [f"5 pm. {text}"]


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
