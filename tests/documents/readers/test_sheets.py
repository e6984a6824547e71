import datetime

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from halfbeat.documents.readers.number_formats import displayed

ROWS = [
    "Item: Tea, hot; Price: $3",
    "Item: Bun; Price: $2",
    "Item: Water; Price: Free",
    "Item: Pie; Price: $4",
]


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    "text",
    [
        'Item,Price\n"Tea, hot",$3\nBun,$2\nWater,Free\nPie,$4',
        "Item;Price\r\nTea, hot;$3\r\nBun;$2\r\nWater;Free\r\nPie;$4\r\n;\r\n",
        "sep=|\nItem|Price\nTea, hot|$3\nBun|$2\nWater|Free\nPie|$4",
        "\tItem\t\tPrice\n\tTea, hot\t\t$3\n\tBun\t\t$2\n\tWater\t\tFree\n\tPie\t\t$4".encode("utf-16"),
        'Item,Price\n\n"Tea,\nhot",$3\n\nBun,$2\n,\nWater,Free\n\nPie,$4',
        'Item,Price\n"Tea, hot",$3\nBun,$2\nItem,Price\nWater,Free\nPie,$4',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(seen, text):
    assert seen("a.csv", text) == ROWS


def test_titles_sections_notes_and_a_second_table(seen):
    text = "Menu,\nFrom May.,\nItem,Price\nTea,$3\n\nCold\nTea,$4\nPrices include tax.\n"
    text += "\nHours\nDay,Opens\nMonday,9"
    assert seen("a.csv", text) == [
        *("# Menu", "From May.", "Item: Tea; Price: $3", "[Cold]", "Item: Tea; Price: $4"),
        *("Prices include tax.", "# Hours", "Day: Monday; Opens: 9"),
    ]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            "Name,Corner Cafe\nOwner,Ana\nPhone,555-0100",
            ["Name: Corner Cafe", "Owner: Ana", "Phone: 555-0100"],
        ),
        ("Question,Answer\nDo you deliver?,On Fridays.", ["Do you deliver?", "On Fridays."]),
        ("Item,Price\n,$\nTea,3", ["Item: Tea; Price ($): 3"]),
        ("Day,Fare,\n,Adult,Child\nMonday,$9,$5", ["Day: Monday; Fare Adult: $9; Fare Child: $5"]),
        ("Trip,,Fare\nDay,Boat,Adult\nMonday,Swan,$9", ["Trip Day: Monday; Trip Boat: Swan; Fare Adult: $9"]),
        ("Food,Price\nBun,$2\n\n,Drink,Cost\n,Tea,$3", ["Food: Bun; Price: $2", "Drink: Tea; Cost: $3"]),
        ("Brands\nAcme\nZenith", ["Brands:", "- Acme / Zenith"]),
        ("Food,Price,,Drink,Price\nBun,$2,,Tea,$3", ["Food: Bun; Price: $2", "Drink: Tea; Price: $3"]),
    ],
)
def test_other_shapes_of_sheet(seen, text, wanted):
    assert seen("a.csv", text) == wanted


def test_a_workbook_is_read_as_it_is_displayed(seen):
    price = CellRichText(
        TextBlock(InlineFont(strike=True), "$9 "), "$5", TextBlock(InlineFont(vertAlign="superscript"), "1")
    )
    book = workbook(
        ["Spring fares"],
        [],
        ["Trip", "Cost", "Fare", None, "Leaves"],
        [None, None, "Adult", "Child"],
        ["Lake", 1, 1234.5, price, datetime.time(14, 30)],
        ["Old", 1, 2, 3],
        ["River", 1, 20, 7],
    )
    sheet = book.active
    for merged in ("A1:E1", "A3:A4", "C3:D3", "E5:E7"):
        sheet.merge_cells(merged)
    sheet["C5"].number_format, sheet["E5"].number_format = '"$"#,##0.00', "h:mm AM/PM"
    sheet["C7"].font = Font(strike=True)
    sheet.row_dimensions[6].hidden = sheet.column_dimensions["B"].hidden = True
    book.create_sheet("Wages").append(["Ana", 30])
    book["Wages"].sheet_state = "hidden"
    assert seen("a.xlsx", book) == [
        "# Spring fares",
        "Trip: Lake; Fare Adult: $1,234.50; Fare Child: $5; Leaves: 2:30 PM",
        "Trip: River; Fare Child: 7; Leaves: 2:30 PM",
    ]


def test_a_hidden_column_does_not_part_a_table(seen):
    book = workbook(["Item", "Size", "Cost", "Kind", "Price"], ["Tea", "Small", 1, "Hot", 3])
    book.active.column_dimensions["C"].hidden = True
    assert seen("a.xlsx", book) == ["Item: Tea; Size: Small; Kind: Hot; Price: 3"]


def test_cells_with_no_value_to_read_are_reported(seen):
    *rows, unsaved, failed = seen(
        "a.xlsx", workbook(["Item", "Price"], ["Tea", 3], ["Bun", "=B2*2"], ["Pie", "#REF!"])
    )
    assert rows == ["Item: Tea; Price: 3", "Item: Bun", "Item: Pie"]
    assert "Sheet!B3" in unsaved and "no saved result" in unsaved
    assert "Sheet!B4" in failed


@pytest.mark.parametrize(
    ("number", "code", "wanted"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1200, "General", "1200"),
        (0, "General", "0"),
        (-5, "General", "-5"),
        (2.675, "0.00", "2.68"),
        (0.125, "0%", "13%"),
        (0.5, "#.##", ".5"),
        (1234.5, "[$£-809]#,##0.00", "£1,234.50"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-20, "$#,##0;[Red]($#,##0)", "($20)"),
        (-20, "$0", "-$20"),
        (0, '$0;-$0;"Free"', "Free"),
        (12, '_("$"* #,##0.00_)', "$12.00"),
        (30, '0" minutes"', "30 minutes"),
        (30, 'General" days"', "30 days"),
        (1_250_000, '0.0,,"M"', "1.3M"),
        (501, "00000", "00501"),
        (5550100, "[<=9999999]###-####;(###) ###-####", "555-0100"),
        (2125550100, "[<=9999999]###-####;(###) ###-####", "(212) 555-0100"),
        (1.5, "# ?/?", "1 1/2"),
        (1.3, "# ?/4", "1 1/4"),
        (12200, "0.00E+00", "1.22E+04"),
        (45356.375, "dddd d mmm yyyy, hh:mm", "Tuesday 5 Mar 2024, 09:00"),
        (45356, "[$-409]mm/dd/yy;@", "03/05/24"),
        (1.0625, "[h]:mm", "25:30"),
        (0.5, "h AM/PM", "12 PM"),
    ],
)
def test_number_formats(number, code, wanted):
    assert displayed(number, code) == wanted
