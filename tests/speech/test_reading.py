import random
import re

import pytest

from halfbeat import SettingError
from halfbeat.lab.bench.reading.score import bench_reading
from halfbeat.lab.bench.reading.sentences import labelled_sentences
from halfbeat.settings import Settings, load_settings
from halfbeat.speech.reading import ReadingOptions, dictates, sentences, spoken

NUMBERS = {
    "3.": "three.",
    "0": "zero",
    "1,234,567": "one million two hundred thirty-four thousand five hundred sixty-seven",
    "3.14 or .5": "three point one four or point five",
    "-7 and −2.5": "minus seven and minus two point five",
    "the 21st, 12th and 40th": "the twenty-first, twelfth and fortieth",
    "3/4": "three quarters",
    "2 1/2 or 1½": "two and a half or one and a half",
    "open 24/7": "open twenty-four seven",
    "12.5%": "twelve point five percent",
    "10-20%": "ten to twenty percent",
    "They won 24–10.": "They won twenty-four to ten.",
    "500-1000": "five hundred to one thousand",
    "a 5-year-old": "a five-year-old",
    "2*3*4 = 24": "two times three times four equals twenty-four",
    ">5": "greater than five",
    "10⁶": "ten to the power of six",
    "007": "zero zero seven",
}
YEARS_AND_DATES = {
    "1850.": "eighteen fifty.",
    "1905, 2000, 2007 and 2025": "nineteen oh five, two thousand, two thousand seven and twenty twenty-five",
    "1850 people": "one thousand eight hundred fifty people",
    "1914-1918": "nineteen fourteen to nineteen eighteen",
    "1939–45": "nineteen thirty-nine to forty-five",
    "the 1960s and '70s": "the nineteen sixties and seventies",
    "the mid-1800s": "the mid-eighteen hundreds",
    "44 B.C.": "forty-four B C.",
    "c. 1200 BC": "circa twelve hundred B C",
    "AD 1066": "eigh D ten sixty-six",
    "2025-06-03": "June third, twenty twenty-five",
    "June 3rd": "June third",
    "3 June 2025": "the third of June, twenty twenty-five",
    "the 4th of July": "the fourth of July",
    "6/3/2025": "June third, twenty twenty-five",
    "25/12/2025": "December twenty-fifth, twenty twenty-five",
    "Mon, Feb. 7, 2016": "Monday, February seventh, twenty sixteen",
    "June 3-5": "June third to fifth",
    "May 1945": "May nineteen forty-five",
}
TIMES = {
    "9:30 am.": "nine thirty AM.",
    "We are open M-F 9-5.": "We are open Monday to Friday nine to five.",
    "Tue/Thu, Sat only": "Tuesday and Thursday, Saturday only",
    "We sat in the sun.": "We sat in the sun.",
    "Allow 20~30 minutes.": "Allow twenty to thirty minutes.",
    "Allow ~30 minutes.": "Allow about thirty minutes.",
    "9:05am": "nine oh five AM",
    "17:00": "seventeen hundred",
    "9:00.": "nine o'clock.",
    "12:00pm - 1:00pm": "twelve PM to one PM",
    "Mon-Fri, 9-5pm": "Monday to Friday, nine to five PM",
    "At 5 p.m. on Monday.": "At five PM on Monday.",
    "At 5 p.m. We close then.": "At five PM. We close then.",
    "2025-06-03T14:30:00Z": "June third, twenty twenty-five at fourteen thirty U T C",
}
QUANTITIES = {
    "$45": "forty-five dollars",
    "$1.01": "one dollar and one cent",
    "$0.99.": "ninety-nine cents.",
    "$1850.00": "one thousand eight hundred fifty dollars",
    "£2.50": "two pounds and fifty pence",
    "20 € or ¥500": "twenty euros or five hundred yen",
    "$1.5M": "one point five million dollars",
    "$3 billion": "three billion dollars",
    "$5-$10": "five to ten dollars",
    "a $5 bill": "a five dollar bill",
    "5 ft. 3 in.": "five feet three inches.",
    "in 30s": "in thirty seconds",
    "-$5": "minus five dollars",
    "$12/mo": "twelve dollars per month",
    "1 km or 2km": "one kilometer or two kilometers",
    "6 ft 2 in": "six feet two inches",
    "5'11\"": "five foot eleven",
    "-5°C": "minus five degrees Celsius",
    "100 km/h": "one hundred kilometers per hour",
    "30 m²": "thirty square meters",
    "1/2 tsp": "half a teaspoon",
    "5 lbs. of flour": "five pounds of flour",
    "1 in 5": "one in five",
}
CODES_AND_ADDRESSES = {
    "(415) 555-0132": "four one five, five five five, zero one three two",
    "1-800-555-0199": "one, eight hundred, five five five, zero one nine nine",
    "+44 20 7946 0958": "plus four four, two zero, seven nine four six, zero nine five eight",
    "v2.10.1": "version two point ten point one",
    "Python 3.11": "Python three point eleven",
    "The card ends in 4417.": "The card ends in four four one seven.",
    "The lease ends in 2027.": "The lease ends in twenty twenty-seven.",
    "It starts with 500 credits.": "It starts with five hundred credits.",
    "It is 4155550132.": "It is four one five, five five five, zero one three two.",
    "Card no. 4242, exp. 03/28": "Card number four two four two, expires March twenty-eight",
    "Tel. 555-0132": "Telephone five five five, zero one three two",
    "Gate A12": "Gate eigh twelve",
    "XK-4721": "X K four seven two one",
    "COVID-19": "COVID nineteen",
    "Your PIN is 1984.": "Your PIN is one nine eight four.",
    "Order ID 12345": "Order I D one two three four five",
    "Room 204": "Room two oh four",
    "123 N. Main St., Apt. 4B, Springfield, IL 62704": (
        "one twenty-three North Main Street, Apartment four B, Springfield, Illinois, six two seven zero four"
    ),
    "Austin, TX": "Austin, Texas",
    "jane.doe@example.com.": "jane dot doe at example dot com.",
    "See https://www.example.org/a-b.": "See W W W dot example dot org slash eigh dash B.",
    "example.io": "example dot I O",
}
NAMES_AND_ABBREVIATIONS = {
    "Henry VIII and Elizabeth I": "Henry the Eighth and Elizabeth the First",
    "World War II, not WWI": "World War two, not World War one",
    "Malcolm X": "Malcolm X",
    "the part I like": "the part I like",
    "Dr. Lee lives on Elm Dr.": "Doctor Lee lives on Elm Drive.",
    "Visit St. Paul's on Oak St. today": "Visit Saint Paul's on Oak Street today",
    "Mr. and Mrs. Smith Jr.": "Mister and Missus Smith Junior.",
    "Fruit, e.g. figs, etc.": "Fruit, for example figs, et cetera.",
    "No. 5 vs. No. 6": "Number five versus Number six",
    "No.": "No.",
    "The answer is no. 5 left.": "The answer is no. five left.",
    "Q&A at AT&T": "Q and eigh at eigh T and T",
    "Plan B. Cats etc. Dogs too.": "Plan B. Cats et cetera. Dogs too.",
    "John F. Kennedy": "John F Kennedy",
    "The U.S. Army left the USA.": "The U S Army left the U S eigh.",
    "NASA and the FBI's CEOs": "NASA and the F B I's C E O's",
    "A dose of vitamin A helps.": "A dose of vitamin eigh helps.",
}
MARKUP = {
    "**Bold**, _soft_ and `code`": "Bold, soft and code",
    "# Hours\nWe open at 9.": "Hours. We open at nine.",
    "Bring:\n- tea\n- milk": "Bring. tea. milk.",
    "1. Mix\n2. Bake": "First, Mix. Second, Bake.",
    "3. That is **all**.": "three. That is all.",
    "1850.\n": "eighteen fifty.",
    "[the guide](https://example.com/guide)": "the guide",
    "| Item | Price |\n|---|---|\n| Tea | $2 |": "Item, Price. Tea, two dollars.",
    "```python\nx = 1\n```": "x equals one.",
    'Café (the "new" one) — nice! 🎉': "Café, the new one, nice!",
    "": "",
    " ... $ % *** 🎉": "",
}
READINGS = (
    NUMBERS | YEARS_AND_DATES | TIMES | QUANTITIES | CODES_AND_ADDRESSES | NAMES_AND_ABBREVIATIONS | MARKUP
)


@pytest.mark.parametrize(("written", "said"), READINGS.items())
def test_text_is_read_as_a_person_would(written: str, said: str) -> None:
    assert spoken(written) == said


def test_the_tuning_sentences_are_read_rightly_and_wrong_readings_are_not_accepted() -> None:
    overall = bench_reading("tune")["reading"][-1]
    assert overall["right"] >= 0.98 * overall["n"]
    [card] = [each for each in labelled_sentences("tune") if each.written == "The card ends in 4417."]
    assert not card.accepts("The card ends in four thousand four hundred seventeen.")


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("Dr. Niamh's room, or NIAMH", "Doctor Neev's room, or Neev"),
        ("Niamhs and Siobhan", "Niamhs and Shiv-awn"),
        ("Write to niamh@example.com", "Write to neev at example dot com"),
        ("C++ at St. John", "See plus plus at Sin jun"),
        ("Ask us in the US", "Ask us in the States"),
        ("On 4/5/2026", "On May fourth, twenty twenty-six"),
    ],
)
def test_the_settings_say_how_names_and_dates_are_read(tmp_path, written: str, said: str) -> None:
    (config := tmp_path / "halfbeat.toml").write_text(
        'time_zone = "Europe/Dublin"\n[pronounce]\nNiamh = "neev"\nSiobhan = "shiv-AWN"\n'
        '"C++" = "see plus plus"\n"St. John" = "sin jun"\nUS = "states"\n'
    )
    assert spoken(written, ReadingOptions.of(load_settings(config))) == said


@pytest.mark.parametrize("pronounce", [{"Niamh": ""}, {"": "neev"}, {"St": {"John": "sin jun"}}])
def test_a_pronunciation_needs_a_name_and_words(pronounce) -> None:
    with pytest.raises(SettingError, match="pronounce"):
        Settings().updated({"pronounce": pronounce})


@pytest.mark.parametrize(
    ("written", "is_dictated"),
    [("Call 555-0132.", True), ("Quote XK-472.", True), ("It is $1,234.", False), ("Ask the USDA.", False)],
)
def test_codes_are_told_from_other_numbers(written: str, is_dictated: bool) -> None:
    assert dictates(spoken(written)) == is_dictated


def test_an_absurdly_long_number_is_read_digit_by_digit() -> None:
    assert spoken("$" + "7" * 5000) == "seven " * 5000 + "dollars"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("", []),
        ("Yes", ["Yes"]),
        ("Dr. Lee paid $1.50. Why? Ask!", ["Doctor Lee paid one dollar and fifty cents.", "Why?", "Ask!"]),
        ("In the U.S. It was 1850. 3 left.", ["In the U S.", "It was eighteen fifty.", "three left."]),
        ('He said "go." We went.', ["He said go.", "We went."]),
    ],
)
def test_sentences_keep_their_final_punctuation(written: str, expected: list[str]) -> None:
    assert sentences(spoken(written)) == expected


def test_any_text_becomes_words_and_ordinary_punctuation() -> None:
    generator = random.Random(0)
    pieces = [piece for written in READINGS for piece in re.findall(r"\w+|\W", written)]
    pieces += ["٣", "①", "Ⅷ", "³", "\0", "\ud800", "9" * 30]
    for _ in range(500):
        written = "".join(generator.choices(pieces, k=generator.randint(1, 12)))
        said = spoken(written)
        assert all(character.isalpha() or character in " .,;:!?'-" for character in said), written
        assert " ".join(sentences(said)) == said == " ".join(said.split()), written
