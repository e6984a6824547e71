import pytest

from halfbeat.skeleton.hints import slot_from_hint
from halfbeat.skeleton.measures import whole_form
from halfbeat.skeleton.values import read_value


@pytest.mark.parametrize(
    ("hint", "text", "pointed_at", "value"),
    [
        ("amount", "Your balance is -$45.20.", "45.20", -45.2),
        ("amount", "Your balance is $-45.20.", "45.20", -45.2),
        ("amount", "Balance: ($45.20)", "45.20", -45.2),
        ("amount", "Balance 45.20-", "45.20", -45.2),
        ("amount", "I bought a lamp ($45.20) today.", "($45.20)", 45.2),
        ("amount", "Lamps cost $40.00-$45.20.", "$40.00", 40),
        ("amount", "Lamps cost $40.00-$45.20.", "45.20", 45.2),
        ("amount", "Lamp - $45.20", "45.20", 45.2),
        ("amount", "We raised $3.5 million.", "3.5", 3_500_000),
        ("revenue in millions, number", "We took $3.5 billion.", "3.5", 3_500),
        ("price in cents, integer", "It costs $4.50.", "4.50", 450),
        ("price in euros, number", "It costs $4.50.", "4.50", None),
        ("weight in kg, number", "It weighs 500 g.", "500", 0.5),
        ("weight in kg, number", "It is 30 cm long.", "30", None),
        ("height in cm, number", "She is 5 ft 10 in.", "5", 177.8),
        ("temperature in celsius, number", "It is -4°F outside.", "4", -20),
        ("time in seconds to wait, integer", "I can wait 10 minutes.", "10", 600),
        ("length in minutes, integer", "It takes 1 hour and 15 minutes.", "15", 75),
    ],
)
def test_a_number_keeps_its_sign_scale_and_unit(hint, text, pointed_at, value):
    slot, start = slot_from_hint("x", hint), text.index(pointed_at)
    start, end = whole_form(slot, text, start, start + len(pointed_at))
    assert read_value(slot, text[start:end]) == value


def test_a_number_that_is_a_code_keeps_its_leading_zeros():
    slot = slot_from_hint("Account", "number")
    assert [read_value(slot, text) for text in ("004172", "4172")] == ["004172", 4172]
