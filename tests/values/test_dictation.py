from datetime import time

import pytest

from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.skeleton.values import read_value
from halfbeat.values.dictation import read_code, read_email, read_name, read_phone, with_written_emails
from halfbeat.values.durations import read_duration
from halfbeat.values.times import read_time, with_written_times


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("zero four one seven two", "04172"),
        ("oh seven double four nine", "07449"),
        ("triple 5 0 1 4 2", "5550142"),
        ("4-1-7-2", "4172"),
        ("forty two seventeen", "4217"),
        ("K for kilo, zero double one", "K011"),
        ("whiskey 2 0 alpha bravo", "W20AB"),
        ("one hundred and four", "104"),
        ("task underscore two", "task_2"),
        ("user dash one, two, three", "user-123"),
        ("A B dash 1 2", "AB-12"),
        ("a double room", None),
    ],
)
def test_codes(said, code):
    assert read_code(said) == code


@pytest.mark.parametrize(
    ("said", "number"),
    [
        ("five five five, oh one four two", "5550142"),
        ("555-0142", "555-0142"),
        ("5-5-5-0-1-4-2", "5550142"),
        ("plus four four, 7700 900 123", "+447700900123"),
        ("oh eight hundred, five five five one two", "080055512"),
        ("Oh, 555 123 4567", "5551234567"),
        ("five five five twenty, one two three four", "555201234"),
        ("five five five", None),
        ("K-E-A-R-N-E-Y", None),
    ],
)
def test_phone_numbers(said, number):
    assert read_phone(said) == number


@pytest.mark.parametrize(
    ("said", "before", "name"),
    [
        ("K-E-A-R-N-E-Y", "", "Kearney"),
        ("dana carney, that's k e a r n e y", "", "Dana Kearney"),
        ("Peter Nuin, spelled N-G-U-Y-E-N", "", "Peter Nguyen"),
        ("Neve Doyle, N-I-A-M-H", "", "Niamh Doyle"),
        ("Dana, K-E-A-R-N-E-Y", "", "Dana Kearney"),
        ("K-E-A-R-N-E-Y", "Dana Carney", "Dana Kearney"),
        ("Kearney, K-E-A-R-N-E-Y", "Dana Carney", "Dana Kearney"),
        ("H, A, double L", "", "Hall"),
        ("Mark Eddamey, A-D-E-Y-E-M-I", "", "Mark Adeyemi"),
        ("inner caloxic, that's A, N, N, A, and then K, O-W, A, L", "Anna Ercalcic Kowal", "Anna Kowal"),
        ("Mary Jane Lee, M-A-R-Y and then L-E-E", "", "Mary Jane Lee"),
        ("Nora Fleming spelled N-O-R-A-N-N-F-L-E-M-I-N-G", "", "Nora Fleming"),
        ("k. Oh, double U a l CZ Y K", "", "Kowalczyk"),
        ("D, O, why, L, E, you see", "", "Doyle"),
        ("Sam Lee", "Dana Carney", "Sam Lee"),
        ("J. R. R. McKay", "", "J. R. R. McKay"),
    ],
)
def test_names(said, before, name):
    assert read_name(said, before) == name


@pytest.mark.parametrize(
    ("said", "address"),
    [
        ("dan o at example dot org", "dano@example.org"),
        ("J-O-E dot lee forty two at my dash shop dot co dot uk", "joe.lee42@my-shop.co.uk"),
        ("Peter at example.org", "peter@example.org"),
        ("one.two@example.org", "one.two@example.org"),
    ],
)
def test_a_whole_address(said, address):
    assert read_email(said) == address


@pytest.mark.parametrize(
    ("said", "near", "clock"),
    [
        ("3:30", None, "15:30"),
        ("nine", None, "09:00"),
        ("seven", None, "19:00"),
        ("eight", time(19), "20:00"),
        ("half five", None, "17:30"),
        ("ten to six", None, "17:50"),
        ("quarter to 1", None, "12:45"),
        ("three fifteen", None, "15:15"),
        ("10.30am", None, "10:30"),
        ("12:30", None, "12:30"),
        ("noon", None, "12:00"),
        ("07:30", None, "07:30"),
        ("19:30", None, "19:30"),
        ("eight tonight", None, "20:00"),
        ("in the morning at 7", None, "07:00"),
        ("07:30 in the evening", None, "19:30"),
        ("quarter after six", None, "18:15"),
        ("a quarter of six", None, "17:45"),
        ("the afternoon", None, None),
    ],
)
def test_a_whole_time(said, near, clock):
    assert read_time(said, near) == (clock and time.fromisoformat(clock))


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
