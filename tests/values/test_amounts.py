import pytest

from halfbeat.values.amounts import magnitudes, total


@pytest.mark.parametrize(
    "rising",
    [
        ["Free", "$95", "$1,210.50"],
        ["1 day", "12 days"],
        ["45 minutes", "2 hours", "1 day"],
        ["11 a.m.", "noon", "12:30 pm", "2 p.m.", "Midnight"],
        ["09:00", "17:30"],
        ["1 person", "4 people"],
    ],
)
def test_cells_of_one_sort_compare(rising):
    sizes = magnitudes(rising)
    assert sizes == sorted(set(sizes)) and len(sizes) == len(rising)


@pytest.mark.parametrize(
    "cells",
    [["$95", "On request"], ["$5", "£4"], ["$9 a day", "$40 a week"], ["2 to 4", "5"], ["Red", "Blue"]],
)
def test_cells_of_several_sorts_do_not(cells):
    assert magnitudes(cells) is None


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        ([("three", "$105")], "3 times $105 comes to $315."),
        ([("2", "£12.50 each"), ("a", "£6")], "2 times £12.50 plus £6 comes to £31."),
        ([("", "$3 a load"), ("", "$2.25")], "$3 plus $2.25 comes to $5.25."),
        ([("twelve", "$1,100, paid ahead")], "12 times $1,100 comes to $13,200."),
        ([("two and a half", "$40")], "2.5 times $40 comes to $100."),
        ([("one", "$5")], None),
        ([("several", "$5")], None),
        ([("two", "$5 or $9")], None),
        ([("two", "30 minutes")], None),
        ([("", "$3"), ("", "€2")], None),
    ],
)
def test_totals(terms, said):
    assert total(terms) == said
