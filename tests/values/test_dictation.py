import pytest

from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.skeleton.values import read_value
from halfbeat.values.dictation import with_written_codes, with_written_emails, with_written_times
from halfbeat.values.durations import read_duration, with_durations_in


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("order zero four one seven two", "order 04172"),
        ("It's oh seven double four nine.", "It's 07449."),
        ("five five five, oh one four two", "5550142"),
        ("triple 5 0 1 4 2", "5550142"),
        ("4-1-7-2, please", "4172, please"),
        ("That's K-E-A-R-N-E-Y.", "That's Kearney."),
        ("Ms. H, A, double L", "Ms. Hall"),
        ("a double two nights", None),
        ("one or two people, at 7:30", None),
        ("Oh, oh, oh.", None),
        ("Can I get a B on 3-1-2027?", None),
        ("555-0142", None),
    ],
)
def test_codes_and_spellings(said, written):
    assert with_written_codes(said, as_names=True) == (written or said)


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("It's peter at example dot org.", "It's peter@example.org."),
        ("Peter at example.org", "peter@example.org"),
        ("jo underscore lee 42 at my dash shop dot co dot uk", "jo_lee42@my-shop.co.uk"),
        ("Write to me at jo dot lee at example dot org", "Write to me at jo.lee@example.org"),
        ("Write to me at jo.lee@example.org", None),
        ("Meet me at noon. Thanks", None),
    ],
)
def test_emails(said, written):
    assert with_written_emails(said) == (written or said)


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("7:30 in the evening", "7:30 pm"),
        ("seven forty-five in the morning", "7:45 am"),
        ("half past six at night", "6:30 pm"),
        ("a quarter to twelve pm", "11:45 am"),
        ("ten past three", "3:10"),
        ("730 p.m", "7:30 pm"),
        ("one o'clock at night", "1:00 am"),
        ("for two at eight tonight", "for two at 8:00 pm tonight"),
        ("9:15 tomorrow morning", "9:15 am tomorrow morning"),
        ("a table for two tonight", None),
        ("from ten to six", None),
        ("19:30", None),
    ],
)
def test_times(said, written):
    assert with_written_times(said) == (written or said)


@pytest.mark.parametrize(
    ("said", "minutes"),
    [
        ("1 hour and 15 minutes", 75),
        ("an hour and a half", 90),
        ("two and a half hours", 150),
        ("half an hour", 30),
        ("three quarters of an hour", 45),
        ("a 45-minute massage", 45),
        ("1.5 hrs", 90),
        ("ten minutes or two hours", None),
        ("fifteen", None),
    ],
)
def test_durations(said, minutes):
    assert read_duration(said, "minute") == minutes


def test_a_duration_is_restated_in_the_slots_unit():
    assert with_durations_in("minute", "Book 2 people for an hour and 15 minutes.") == (
        "Book 2 people for 75 minutes."
    )
    assert with_durations_in("hour", "for 20 minutes") == "for 20 minutes"


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        (Slot("email", format="email"), "peter at example dot org", "peter@example.org"),
        (Slot("date_of_birth", Kind.DATE), "4/17/58", "1958-04-17"),
        (Slot("born", Kind.DATE), "4/17/08", "2008-04-17"),
        (Slot("expires", Kind.DATE), "4/17/58", "2058-04-17"),
        (Slot("time", format="time"), "7:30 in the evening", "19:30:00"),
        (Slot("minutes", Kind.INTEGER), "1 hour and 15 minutes", 75),
        (Slot("hours_per_day", Kind.INTEGER), "8 hours", 8),
    ],
)
def test_a_slot_reads_what_was_said(slot, text, value):
    assert read_value(slot, text) == value
