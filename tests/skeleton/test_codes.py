import pytest

from halfbeat.skeleton.measures import whole_form
from halfbeat.skeleton.slots import Slot


@pytest.mark.parametrize(
    ("name", "text", "pointed_at", "whole"),
    [
        ("task_id", "Please mark task_1 as done.", "1", "task_1"),
        ("userId", "I am sara_doe_496.", "sara", "sara_doe_496"),
        ("order_ref", "It was INV-2026-0042, I think.", "2026", "INV-2026-0042"),
        ("flight_number", "Is BA117 late?", "117", "BA117"),
        ("task_id", "Mark task underscore 1 as done.", "1", "task underscore 1"),
        ("booking_code", "It's KX, dash, 12.", "12", "KX, dash, 12"),
        ("task_id", "Mark task 1 as done.", "1", "1"),
        ("owner", "Give it to user_12 today.", "12", "user_12"),
        ("rating", "A five-star stay.", "five", "five"),
        ("first_name", "Write to ann_lee@example.org.", "ann", "ann"),
    ],
)
def test_an_id_is_taken_whole(name, text, pointed_at, whole):
    start = text.index(pointed_at)
    assert text[slice(*whole_form(Slot(name), text, start, start + len(pointed_at)))] == whole
