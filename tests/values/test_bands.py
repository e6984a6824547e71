import pytest

from halfbeat.values.bands import in_band


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("Up to 5 miles", ["five miles", "2.5"], ["about twelve miles"]),
        ("25 to 34 feet", ["a thirty foot trailer", "25", "34"], ["24", "thirty-five", "over 34"]),
        ("Ages 3–5", ["she is four"], ["6"]),
        ("$1,000 - $2,500", ["$1,200"], ["$120"]),
        ("10 kg to 20 kg", ["15 kilos"], ["9"]),
        ("Under 12", ["eleven", "under 12"], ["12"]),
        ("Over 50 kg", ["51", "over 50 kilos"], ["50", "7"]),
        ("65+", ["65", "seventy"], ["64"]),
        ("8 people or more", ["8", "twelve of us"], ["seven"]),
        ("4 and under", ["four"], ["5"]),
    ],
)
def test_a_number_is_placed_in_a_band(name, inside, outside):
    assert [in_band(name, text) for text in inside] == [True] * len(inside)
    assert [in_band(name, text) for text in outside] == [False] * len(outside)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Room 12", "5"),
        ("5 x 10", "7"),
        ("2 to 4", "how much is that one"),
        ("2 to 4", "2 dogs of 30 pounds"),
    ],
)
def test_no_band_or_no_single_number_decides_nothing(name, text):
    assert in_band(name, text) is None
