from datetime import datetime

import pytest

from halfbeat.values.hours import open_at

MONDAY = 5  # Of January 2026.


@pytest.mark.parametrize(
    "week",
    [
        ["Mon-Fri 9-5, Sat 10-2, Sun closed"],
        ["Monday to Friday: 9 a.m. to 5 p.m.", "Saturday: 10 a.m. to 2 p.m.", "Sunday: Closed"],
        [
            "We open at 9 am on weekdays and close at 5 pm.",
            "On Saturdays it's 10 to 2 pm.",
            "Closed Sundays.",
        ],
        ["09:00–17:00 Monday through Friday, and 10.00–14.00 on Saturday.", "We are shut on Sunday."],
        ["Mon., Tues., Wed., Thurs. and Fri. 9AM-5PM", "SATURDAY 10AM - 2PM; SUNDAY CLOSED"],
    ],
)
@pytest.mark.parametrize(
    ("day", "hour", "minute", "is_open"),
    [
        (0, 8, 59, False),
        (0, 9, 0, True),
        (2, 16, 59, True),
        (4, 17, 0, False),
        (5, 13, 0, True),
        (6, 12, 0, False),
    ],
)
def test_the_same_week_however_it_is_written(week, day, hour, minute, is_open):
    assert open_at(week, datetime(2026, 1, MONDAY + day, hour, minute))[0] is is_open


@pytest.mark.parametrize(
    ("text", "day", "hour", "is_open"),
    [
        ("Daily 9 am to noon and 2 to 5 pm", 1, 13, False),
        ("Daily 9 am to noon and 2 to 5 pm", 1, 14, True),
        ("Daily 9 am to noon and 2 to 5 pm", 1, 3, False),
        ("Friday 6 pm to 2 am, Saturday closed", 5, 1, True),
        ("Friday to Monday 11 am to midnight", 6, 23, True),
        ("Open 24 hours, 7 days a week", 3, 4, True),
        ("Weekends 11-3 pm", 5, 11, True),
    ],
)
def test_breaks_late_nights_and_round_the_clock(text, day, hour, is_open):
    assert open_at([text], datetime(2026, 1, MONDAY + day, hour)) == (is_open, 0)


@pytest.mark.parametrize(
    "week",
    [
        ["Saturday 9-5"],
        ["Monday from 9 am"],
        ["The desk is open Mon-Fri 9-5.", "The gym is open daily 6 am to 10 pm."],
        ["Daily 9-5, except Mondays."],
        ["Monday 9-5 in summer and closed in winter"],
        ["We open when the tide allows."],
    ],
)
def test_hours_that_leave_today_in_doubt_give_no_answer(week):
    assert open_at(week, datetime(2026, 1, MONDAY, 12)) is None
