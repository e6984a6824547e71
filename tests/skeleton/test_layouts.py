import pytest

from halfbeat.skeleton.slots import Slot
from halfbeat.skeleton.values import read_value
from halfbeat.values.dates import with_shared_year


@pytest.mark.parametrize(
    ("description", "text", "value"),
    [
        ("The day, as MM/DD/YYYY.", "9 August 2025", "08/09/2025"),
        ("The day, as MM/DD/YYYY.", "08/09/2025", "08/09/2025"),
        ("In the format 'DD-MM-YYYY'", "2025-08-09", "09-08-2025"),
        ("The time in 24-hour HH:MM format", "9 pm", "21:00"),
        ("The time, as HH:MM AM/PM", "21:15", "09:15 PM"),
        ("YYYY-MM-DD HH:MM:SS", "9 August 2025 at 7pm", "2025-08-09 19:00:00"),
        ("YYYY-MM-DDTHH:MM", "9 August 2025 at 7pm", "2025-08-09T19:00"),
        ("The day, as MM/DD/YYYY.", "next Friday", "next Friday"),
        ("YYYY-MM-DD HH:MM", "9 August 2025", "9 August 2025"),
        ("HH:MM", "19:30:00+02:00", "19:30:00+02:00"),
        ("MM/DD/YYYY or DD.MM.YYYY", "9 August 2025", "9 August 2025"),
    ],
)
def test_text_is_written_in_its_descriptions_layout_if_nothing_must_be_made_up(description, text, value):
    assert read_value(Slot("x", description=description), text) == value


@pytest.mark.parametrize(
    ("text", "source", "whole"),
    [
        ("March 3", "From March 3 to March 7, 2026.", "March 3 2026"),
        ("28 December", "28 December - 3 January 2026", "28 December 2025"),
        ("March 3", "Come on March 3. We opened on March 7, 2020.", "March 3"),
    ],
)
def test_a_range_of_dates_shares_its_year(text, source, whole):
    assert with_shared_year(text, source) == whole
