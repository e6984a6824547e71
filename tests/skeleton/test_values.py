import pytest

from halfbeat.skeleton.hints import slot_from_hint
from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.schema import from_schema
from halfbeat.skeleton.slots import Kind, Option, Slot
from halfbeat.skeleton.values import conform, conform_all, read_value
from halfbeat.values.dates import day_first_in

NUMBER, INTEGER, DATE, TEXT = (Slot("x", kind) for kind in (Kind.NUMBER, Kind.INTEGER, Kind.DATE, Kind.TEXT))


def slot(**schema):
    return from_schema({"properties": {"x": schema}, "required": ["x"]}).slots[0]


def read_all(slot, expected, **options):
    assert {text: read_value(slot, text, **options) for text in expected} == expected


def test_numbers_in_digits():
    expected = {
        "$1,200.50": 1200.5,
        "1.200,50 EUR": 1200.5,
        "-3": -3,
        "−3.5°C": -3.5,
        "-$20": -20,
        "1e-5": 1e-5,
    }
    expected |= {
        "3 million": 3e6,
        "5k": 5000,
        "$2.5M": 2.5e6,
        "$3m": 3e6,
        "5m": 5,
        "5km": 5,
        "1/2": 0.5,
        "0": 0,
    }
    expected |= {"1 1/2 cups": 1.5, "1½": 1.5, "1\u202f200,50": 1200.5, "1'200": 1200, "1,20,000": 120000}
    expected |= {"1,5": 1.5, "0,125": 0.125, ".5": 0.5, "USD1200": 1200, "Rs.500": 500, "x3": 3, "3rd": 3}
    expected |= {"9.8 m/s^2": 9.8, "40 m2": 40, "costs 12.": 12, "5%": 5, "INV-204": 204, "0 second": 0}
    expected |= {"3 x 10^8": 3e8, "2.5*10^-3": 0.0025, "10^6": 1e6, "40 m²": 40, "1.200.000": 1200000}
    read_all(NUMBER, expected)


def test_numbers_in_words():
    expected = {"twenty five": 25, "Twenty-Five": 25, "a dozen": 12, "half a dozen": 6, "two and a half": 2.5}
    expected |= {"third": 3, "twice": 2, "a hundred and five": 105, "two thousand twenty four": 2024}
    expected |= {"nineteen oh five": 1905, "minus three": -3, "two point five million": 2.5e6, "zero": 0}
    expected |= {"three quarters": 0.75, "half a million": 5e5, "a couple of days": 2, "30 second": 30}
    expected |= {"two double rooms": 2, "five dollars and fifty cents": 5.5, "fifteen hundred": 1500}
    expected |= {"one hundred thousand": 1e5, "twenty second": 22, "four oh two": 402, "one second": 1}
    expected |= {"a thousand": 1000, "3 million dollars": 3e6, "2 first class seats": 2}
    read_all(NUMBER, expected)


def test_a_stretch_without_exactly_one_number_is_none():
    texts = [
        "",
        "many",
        "2-3",
        "2 or 3",
        "10:30",
        "1, 2",
        "two three",
        "1/0",
        "1e999",
        "3/4/2024",
        "1.2.3",
        "A12",
    ]
    read_all(NUMBER, dict.fromkeys([*texts, "9" * 5000, "between five and ten", "twenty and five"]))


def test_integers_and_bounds():
    read_all(INTEGER, {"2.5": None, "2.0": 2, "1.5k": 1500, "12345678901234567890": 12345678901234567890})
    assert type(read_value(INTEGER, "2.0")) is int
    read_all(
        slot(type="integer", minimum=1, exclusiveMaximum=9, multipleOf=2), {"0": None, "3": None, "4": 4}
    )
    read_all(slot(type="number", multipleOf=0.01), {"19.99": 19.99, "19.999": None})


def test_percentages_and_letters_follow_the_slot():
    assert read_value(slot(type="number", maximum=1), "5%") == 0.05
    assert read_value(slot(type="number", description="The rate as a decimal"), "five percent") == 0.05
    assert read_value(slot(type="number", description="From 0 to 100, to two decimal places"), "5%") == 5
    assert read_value(slot(type="number", description="Temperature in kelvin"), "300K") == 300


def test_dates():
    spellings = ["3rd of March 2024", "Mar 3, 24", "march third twenty twenty four", "2024-03-03", "3/3/24"]
    spellings += [
        "Sunday, 3 Mar. 2024 at 10:30 pm",
        "03-MAR-2024",
        "2024/3/3",
        "20240303",
        "2024-03-03T23:00:00Z",
    ]
    spellings += ["the third of march two thousand and twenty four", "2024 March 3", "due 3.3.2024."]
    read_all(DATE, dict.fromkeys(spellings, "2024-03-03"))
    read_all(DATE, {"march twenty third twenty twenty four": "2024-03-23", "13/02/99": "1999-02-13"})


def test_a_date_is_never_completed_by_guessing():
    texts = [
        "March 3",
        "March 2024",
        "march twenty twenty four",
        "2024",
        "tomorrow",
        "01/02/2024",
        "Feb 30, 2024",
    ]
    read_all(DATE, dict.fromkeys([*texts, "3 March 2024 to 5 April 2024", "March 3-5, 2024", "March 3-15"]))


def test_the_order_of_day_and_month_comes_from_the_hint_or_the_input():
    assert read_value(DATE, "01/02/2024", day_first=day_first_in("Sent 25/01/2024.")) == "2024-02-01"
    assert read_value(DATE, "01/02/2024", day_first=day_first_in("Sent 1/25/2024")) == "2024-01-02"
    assert day_first_in("25/01/2024, 1/25/2024") is None
    assert day_first_in("2024-01-25 and 3/3/2024") is None
    assert read_value(slot_from_hint("x", "DD/MM/YYYY"), "01/02/2024", day_first=False) == "2024-02-01"


def test_a_relative_date_is_not_guessed():
    read_all(DATE, dict.fromkeys(["tomorrow", "in two weeks", "3 days ago", "next Friday"]))


def test_text_loses_only_stray_marks():
    expected = {
        ' "Dana O\'Neil", ': "Dana O'Neil",
        "(Acme Inc.": "Acme Inc.",
        ": Paris.": "Paris",
        "C++": "C++",
    }
    expected |= {"Acme (UK)": "Acme (UK)", "(a) and (b)": "(a) and (b)", "-5 dB": "-5 dB", ".NET": ".NET"}
    expected |= {"U.S.": "U.S.", "<a@b.co>": "a@b.co", '27"': '27"', " , ": None, "Rome).": "Rome"}
    read_all(TEXT, expected | {"Plan B.": "Plan B", "(555) 010-2000": "(555) 010-2000", "- tea": "tea"})


def test_patterns_and_limits_bind_copied_text():
    read_all(slot_from_hint("x", r"/[A-Z]-\d+/"), {"A-12,": "A-12", "xA-12": None})
    read_all(slot(type="string", pattern=r"\d"), {"room 4": "room 4", "room": None})
    read_all(slot_from_hint("x", "2 words or less"), {"a b": "a b", "a b c": None})
    assert read_value(slot(type="string", pattern="^(a|aa)+$"), "a" * 80 + "b") is None


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("time", {"7pm": "19:00:00", "12:05 a.m.": "00:05:00", "seven thirty pm": "19:30:00", "7": None}),
        ("time", {"noon": "12:00:00", "09:30:15+02:00": "09:30:15+02:00", "25:00": None, "9:00-10:00": None}),
        ("date-time", {"3 March 2024, 2:30 PM UTC": "2024-03-03T14:30:00Z", "3 March 2024": None}),
        ("date-time", {"2024-03-03T14:30:00-05:00": "2024-03-03T14:30:00-05:00"}),
        ("email", {"Dana <dana.o+x@example.co.uk>.": "dana.o+x@example.co.uk", "dana@": None}),
        ("uri", {"(https://example.com/a?b=1).": "https://example.com/a?b=1", "example": None}),
        ("ipv4", {"10.0.0.1,": "10.0.0.1", "10.0.0.256": None}),
        ("ipv6", {"::1": "::1", "10.0.0.1": None}),
    ],
)
def test_formats(form, expected):
    read_all(slot(type="string", format=form), expected)


def test_choices_and_booleans():
    choice = Slot(
        "x", Kind.CHOICE, options=tuple(map(Option, ["in_progress", "C", "C++", "1.5", "15", 2, "No"]))
    )
    expected = {"In Progress.": "in_progress", "c++": "C++", "c": "C", "1.5": "1.5", "two": 2, "false": "No"}
    read_all(choice, expected | {"progress": None, "": None})
    read_all(Slot("x", Kind.BOOLEAN), {"Yes.": True, "FALSE": False, "not yes": None})


def test_conform_coerces_or_gives_none():
    assert [conform(INTEGER, value) for value in ("12 nights", 3.0, 2.5, True, [4], {}, float("nan"))] == [
        *(12, 3, None, None, 4, None, None)
    ]
    assert [conform(TEXT, value) for value in (' "a". ', 7, "", "a\ud800")] == ['"a".', "7", None, "a?"]
    assert conform(Slot("x", Kind.BOOLEAN), "Yes, it is polite") is True
    assert conform(slot(), {"any": [1]}) == {"any": [1]}
    assert conform(slot(type="object", additionalProperties={"type": "integer"}), {"a": "1", "b": "x"}) == {
        "a": 1
    }
    assert conform_all([Slot("due_date", Kind.DATE)], {"Due Date": "3 May 2024"}) == {
        "due_date": "2024-05-03"
    }


def test_conform_lists():
    numbers = slot(type="array", items={"type": "integer"}, maxItems=2, uniqueItems=True)
    given = ([1, "1", "x", 2, 3], "1,200, 5", "[7]", 4, [], ["x"])
    assert [conform(numbers, value) for value in given] == [[1, 2], [1200, 5], [7], [4], [], None]
    assert conform(slot(type="array", minItems=2), ["a"]) is None
    dates = slot(type="array", items={"format": "date"})
    assert conform(dates, "2024-01-02, 2024-03-04") == ["2024-01-02", "2024-03-04"]
    assert conform(dates, "May 3, 2024") == ["2024-05-03"]


@pytest.mark.parametrize(
    ("hint", "text", "expected"),
    [
        ("5 words or less", "Late and damaged order, again, sadly for us", "Late and damaged order, again"),
        ("2 sentences", "Dr. Lee paid $3.50. It broke! We are sorry.", "Dr. Lee paid $3.50. It broke!"),
        ("write: max 30 characters", "We are very sorry. A new one ships today.", "We are very sorry."),
        ("write: max 12 characters", "Replacement shipping today", "Replacement"),
        ("code, max 4 characters", "AB-1234", None),
        ("3-4 sentences", "Too short.", "Too short."),
    ],
)
def test_conform_keeps_limits(hint, text, expected):
    assert conform(slot_from_hint("x", hint), text) == expected


def test_missing_names_paths_and_skips_what_is_implied():
    line = {"properties": {"sku": {"type": "string"}, "price": {"type": "number"}}, "required": ["price"]}
    properties = {
        "id": {},
        "items": {"items": line},
        "tags": {"type": "array"},
        "v": {"const": 1},
        "extra": line,
    }
    slots = from_schema({"properties": properties, "required": ["id", "items", "tags", "v"]}).slots
    values = conform_all(slots, {"items": [{"price": 0}, {"sku": "a"}, {}], "extra": {"sku": None}})
    assert missing(slots, values) == ["id", "items.1.price"]
