import io
import shutil

import pypdfium2
import pytest
from fpdf import FPDF
from pypdf import PdfWriter
from pypdf.generic import (
    ArrayObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    RectangleObject,
    TextStringObject,
)

FARES = [
    ("Ticket", "Adult", "Child", "Senior"),
    ("Day pass", "$25", "$14", "$21"),
    ("Evening", "$12", "", "$9"),
]
FARE_LINES = [
    "Ticket: Day pass; Adult: $25; Child: $14; Senior: $21",
    "Ticket: Evening; Adult: $12; Senior: $9",
]
BORDERS = ["ALL", "NONE", "INTERNAL", "HORIZONTAL_LINES", "MINIMAL", "SINGLE_TOP_LINE"]


@pytest.fixture
def pdf():
    pdf = FPDF(unit="pt")
    pdf.add_page()
    pdf.set_font("Helvetica", size=11)
    return pdf


@pytest.fixture
def read(seen, pdf):
    return lambda: seen("a.pdf", bytes(pdf.output()))


def across(pdf, rows, lefts=(50, 310), top=100):
    """Draws line by line across the page. "# " sets larger type, and "* " bold."""
    for at, row in enumerate(rows):
        for left, text in zip(lefts, row, strict=False):
            pdf.set_font(style="B" * text.startswith("* "), size=16 if text.startswith("# ") else 11)
            pdf.text(left, top + 14 * at, text.removeprefix("# ").removeprefix("* "))


@pytest.mark.parametrize("borders", BORDERS)
@pytest.mark.parametrize("align", ["LEFT", "CENTER", "RIGHT"])
def test_a_table_keeps_its_columns_names(pdf, read, borders, align):
    pdf.multi_cell(0, 30, "These are our fares.", new_x="LMARGIN")
    with pdf.table(FARES, borders_layout=borders, text_align=align):
        pass
    pdf.multi_cell(0, 40, "Babies go free.")
    assert read() == ["These are our fares.", *FARE_LINES, "Babies go free."]


@pytest.mark.parametrize("borders", ["ALL", "NONE"])
@pytest.mark.parametrize("repeats", [0, 1])
def test_a_table_goes_over_pages(pdf, read, borders, repeats):
    rows = [(f"Room {number}", f"${number}", "Yes") for number in range(100, 210)]
    with pdf.table([("Room", "Price", "Bath"), *rows], borders_layout=borders, repeat_headings=repeats):
        pass
    assert pdf.pages_count > 2
    assert read() == [f"Room: {room}; Price: {price}; Bath: Yes" for room, price, _ in rows]


@pytest.mark.parametrize("borders", ["ALL", "NONE", "HORIZONTAL_LINES"])
@pytest.mark.parametrize("align", ["TOP", "MIDDLE"])
def test_a_wrapped_cell_stays_whole(pdf, read, borders, align):
    rows = [
        ("Wash", "We wash the outside by hand and dry it with soft cloths.", "$20"),
        (
            "Full valet with wax and polish",
            "All of that, and we clean the seats, the carpets and the boot.",
            "$90",
        ),
        ("Tyres", "We check them.", "$5"),
    ]
    style = {
        "borders_layout": borders,
        "v_align": align,
        "text_align": "LEFT",
        "line_height": 13,
        "padding": 4,
    }
    with pdf.table([("Service", "Includes", "Price"), *rows], width=330, col_widths=(2, 3, 1), **style):
        pass
    assert read() == ["Service: {}; Includes: {}; Price: {}".format(*row).replace(".;", ";") for row in rows]


def test_merged_ruled_cells(pdf, read):
    with pdf.table(num_heading_rows=2) as table:
        (names := table.row()).cell("Day", rowspan=2)
        names.cell("Price", colspan=2)
        table.row(["Adult", "Child"])
        table.row(["Monday", "$9", "$5"])
    assert read() == ["Day: Monday; Price Adult: $9; Price Child: $5"]


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        (
            [
                ("A haircut takes about an hour and", "Colouring takes three hours and"),
                ("costs $30.", "costs $80."),
            ],
            ["A haircut takes about an hour and costs $30.", "Colouring takes three hours and costs $80."],
        ),
        (
            [("# Cuts", "# Colour"), (), ("Adults $30", "Roots $50"), ("Children $15", "Full head $80")],
            ["# Cuts", "Adults $30", "Children $15", "# Colour", "Roots $50", "Full head $80"],
        ),
        (
            [("* Cuts", "* Colour"), ("It costs $30.", "It costs $80."), ("Just walk in.", "Book it first.")],
            ["# Cuts", "It costs $30. Just walk in.", "# Colour", "It costs $80. Book it first."],
        ),
        (
            [("# Basic", "# Plus"), (), ("$10 a month", "$20 a month"), (), ("2 visits", "5 visits")],
            ["# Basic", "$10 a month", "2 visits", "# Plus", "$20 a month", "5 visits"],
        ),
        (
            [("# Ticket", "# Price"), (), ("Adult", "$9"), ("Child", "$5"), ("Baby", "Free")],
            ["Ticket: Adult; Price: $9", "Ticket: Child; Price: $5", "Ticket: Baby; Price: Free"],
        ),
        (
            [("Monday", "9 a.m. to 5 p.m."), ("Tuesday", "We are closed all day.")],
            ["Monday: 9 a.m. to 5 p.m.", "Tuesday: We are closed all day."],
        ),
        (
            [("Tea " + "." * 70, "$3"), ("Iced coffee " + ". " * 30, "$4")],
            ["Tea: $3", "Iced coffee: $4"],
        ),
    ],
)
def test_columns_are_read_down_and_rows_across(pdf, read, rows, wanted):
    across(pdf, rows)
    assert read() == wanted


def test_two_price_lists_side_by_side(pdf, read):
    across(
        pdf,
        [("* Food", "", "* Drink"), ("Bun", "$2", "Tea", "$3"), ("Pie", "$6", "Milk", "$1")],
        (50, 200, 310, 460),
    )
    assert read() == ["# Food", "Bun: $2", "Pie: $6", "# Drink", "Tea: $3", "Milk: $1"]


def test_three_columns_between_full_lines(pdf, read):
    texts = [
        f"The {name} room has a view of the lake and sleeps {name} guests in all."
        for name in ("two", "six", "ten")
    ]
    wide = "All of our rooms were painted last year, and each of them has its own bath and a small desk."
    for left, top, width, text in [
        (40, 60, 0, wide),
        *((40 + 175 * at, 100, 150, texts[at]) for at in range(3)),
    ]:
        pdf.set_xy(left, top)
        pdf.multi_cell(width, 14, text)
    across(pdf, [("# Meals",), (), (wide,)], top=190)
    assert read() == [wide, *texts, "# Meals", wide]


def test_a_table_above_columns_is_not_cut_by_their_gutter(pdf, read):
    across(pdf, [("# Fares",), (), ("* Ticket", "* Price"), ("Adult", "$9"), ("Child", "$5")])
    columns = [
        ("The lake trip takes an hour and", "The river trip takes a day and"),
        ("is calm.", "is rough."),
    ]
    across(pdf, [("# Trips",), (), *columns], top=200)
    assert read() == [
        *("# Fares", "Ticket: Adult; Price: $9", "Ticket: Child; Price: $5", "# Trips"),
        *("The lake trip takes an hour and is calm.", "The river trip takes a day and is rough."),
    ]


def test_justified_text_is_no_table(pdf, read):
    text = "We recommend complimentary consultations for all internationally experienced customers of ours."
    pdf.multi_cell(190, 14, text, align="J")
    assert read() == [text]


def test_only_what_is_seen_is_read(pdf, read):
    pdf.write(14, "Now ")
    with pdf.local_context(font_style="S"):
        pdf.write(14, "$20,000")
    pdf.write(14, " $12")
    with pdf.local_context(char_vpos="SUP"):
        pdf.write(14, "1")
    with pdf.local_context(font_style="U"):
        pdf.write(14, " a month.")
    with pdf.local_context(text_color=255):
        pdf.text(50, 100, "White on white.")
        pdf.rect(40, 200, 200, 30, "F")
        pdf.text(50, 220, "White on black.")
    with pdf.local_context(text_mode="INVISIBLE"):
        pdf.text(50, 300, "Not painted.")
    with pdf.rotation(45, 200, 500):
        pdf.text(200, 500, "DRAFT")
    pdf.text(50, 400, "Blacked out.")
    pdf.rect(48, 388, 100, 16, "F")
    pdf.text(-300, 600, "Off the page.")
    assert read() == ["Now $12 a month.", "White on black."]


def test_a_filled_in_form(pdf, seen):
    pdf.text(50, 100, "Name:")
    writer = PdfWriter(clone_from=io.BytesIO(pdf.output()))
    entries = {
        "/Subtype": NameObject("/Widget"),
        "/FT": NameObject("/Tx"),
        "/F": NumberObject(4),
        "/T": TextStringObject("name"),
        "/V": TextStringObject("Ana Ruiz"),
        "/DA": TextStringObject("/Helv 11 Tf 0 g"),
        "/Rect": RectangleObject([86, 738, 200, 753]),
    }
    field = writer.add_annotation(
        0, DictionaryObject({NameObject(key): each for key, each in entries.items()})
    )
    fields = {NameObject("/Fields"): ArrayObject([field.indirect_reference])}
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject(fields)
    writer.write(data := io.BytesIO())
    assert seen("a.pdf", data.getvalue()) == ["Name: Ana Ruiz"]


@pytest.fixture
def half_scanned(pdf):
    """A page of text, and then a picture of a page."""
    paper = FPDF(unit="pt", format=(420, 200))
    paper.add_page()
    paper.set_font("Helvetica", size=12)
    paper.text(30, 40, "The ferry leaves at noon on every day of the week.")
    for at, row in enumerate(FARES):
        for column, text in enumerate(row):
            paper.text(30 + 90 * column, 90 + 20 * at, text)
            paper.rect(22 + 90 * column, 76 + 20 * at, 90, 20)
    pdf.text(50, 100, "Welcome aboard.")
    pdf.add_page(format=(420, 200))
    pdf.image(pypdfium2.PdfDocument(bytes(paper.output()))[0].render(scale=3).to_pil(), 0, 0, 420, 200)


@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed.")
@pytest.mark.usefixtures("half_scanned")
def test_a_scanned_page_goes_through_tesseract(read):
    assert read() == ["Welcome aboard.", "The ferry leaves at noon on every day of the week.", *FARE_LINES]


@pytest.mark.usefixtures("half_scanned")
def test_a_scanned_page_is_reported_without_tesseract(read, monkeypatch):
    monkeypatch.setenv("PATH", "")
    text, note = read()
    assert text == "Welcome aboard."
    assert note.startswith("Page 2 is a scan, and Tesseract is not installed.")
