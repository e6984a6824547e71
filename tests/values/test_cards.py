import pytest

from halfbeat.values.cards import MASK, card_parts, masked, unfinished_parts


@pytest.mark.parametrize(
    "number",
    [
        "4242424242424242",
        "4242 4242 4242 4242",
        "4242, 4242, 4242, 4242",
        "5555-5555-5555-4444",
        "4111.1111.1111.1111",
        "3782 822463 10005",
        "2223 0031 2200 3222",
        "4222222222222",
        "6205 5000 0000 0000 004",
        "4,242,424,242,424,242",
        "4 0 1 2 8 8 8 8 8 8 8 8 1 8 8 1",
        "４２４２\u00a0４２４２\u00a0４２４２\u00a0４２４２",
        "4242 4242 4242 4241",  # Misheard.
        "4242 4242 4242 424",
        "4242 4242 4242 4242 12/28 123",
        "42424242424242421228123",
        "7 4242 4242 4242 4242",
        "four two four two, four two four two, four two four two, four two four two",
        "Forty-two forty-two forty two forty two 4242 forty two forty two",
        "four triple one, double one double one, 1111, eleven eleven",
        "five one oh five, one oh five one, oh five one oh, fifty-one hundred",
        "four thousand, zero five six six, 5566, five thousand five hundred and fifty six",
        "4242, um, 4242, uh 4242 dash 4242",
    ],
)
def test_a_card_is_masked_however_it_is_said(number):
    assert masked(f"My card is {number}, thanks.") == f"My card is {MASK}, thanks."


@pytest.mark.parametrize(
    "text",
    [
        "Call me on 415 555 0134, or on +44 7700 900123.",
        "It is +49 151 2345 67890.",
        "From 2026-12-30 2027-01-04, 9:00 10:30 11:00 12:30 13:00.",
        "They cost $45, $55, $65, $75, $85, $95, $105 and $1,200.",
        "Order 1234 5678 9012 3456, ISBN 978-0-306-40615-7.",
        '{"lat": 51.5073509, "lon": 30.1277583, "at": 1798630000000}',
        "Oh, one moment, a table for four at 7.",
    ],
)
def test_other_numbers_stay(text):
    assert masked(text, card_parts([text])) == text


@pytest.mark.parametrize(
    "turns",
    [
        ["It is 4012 8888", "8888 1881"],
        ["4012", "then 8888", "one moment", "8888", "and the last are 1881"],
        ["It starts 4012888888", "88881881"],  # Two eights too many were heard.
        ["3782", "822463", "10005"],
        ["40128", "88888", "881881"],
        [*"4012888888881881"],
        ["4012 then 8888 then 8888 and 1881"],
        ["4012 8888 8888 1881", "It expires 11/29.", "The code is 737."],
    ],
)
def test_a_card_in_parts_is_masked_at_every_turn(turns):
    for count in range(1, len(turns) + 1):
        hidden = card_parts(turns[:count]) | unfinished_parts(turns[:count])
        shown = "".join(masked(turn, hidden) for turn in turns[:count])
        assert sum(map(str.isdigit, shown)) <= (3 if count < 4 else 0) and "737" not in shown, shown


def test_a_number_that_goes_no_further_is_shown_again():
    turns = ["Where is order 4471?", "Thanks.", "When do you close?", "And on Sunday?"]
    assert unfinished_parts(turns[:1]) == {"4471"}
    assert not unfinished_parts(turns) | card_parts(turns)


@pytest.mark.parametrize("turns", [["415-555-0134", "Order 20481935."], ["4155550134", "94110"]])
def test_a_phone_number_and_a_code_are_no_card(turns):
    assert not card_parts(turns)


def test_a_phone_number_after_a_card_stays():
    turns = ["4012 8888 8888 1881", "Ring me on 415 555 0134."]
    assert masked(turns[1], card_parts(turns)) == turns[1]
