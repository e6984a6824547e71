"""Price lists and opening hours as small businesses write them."""

import pytest
from fpdf import FPDF


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("<span>Latte</span><span>$4.50</span>", "Latte $4.50"),
        ("<b>Monday</b><span>9am</span>", "Monday 9am"),
        ('<span>Combo 2</span><span class="price">9.50</span>', "Combo 2 9.50"),
        ("<span>It is $1</span><span>9.50</span>", "It is $19.50"),
        ("<span>Room 1</span><span>2</span>", "Room 12"),
        ("<span>US</span><span>$5</span>", "US$5"),
    ],
)
def test_a_figure_stands_apart_from_its_label(seen, markup, wanted):
    assert seen("x.html", markup) == [wanted]


def test_icons_of_ticks_and_crosses_are_read(seen):
    table = "<table><tr><th>Perk<th>Basic<th>Pro<tr><td>Parking<td>{}<td>{}</table>"
    icons = table.format('<i class="bi bi-x-lg"></i>', '<i class="fa fa-check" aria-hidden="true"></i>')
    assert seen("x.html", icons) == seen("x.html", table.format("✗", "✓"))


def test_words_in_place_of_prices_do_not_hide_the_header(seen):
    assert len(seen("x.csv", "Service,Price\nCut,$20\nBridal,On request\nFringe,Free")) == 3


@pytest.mark.parametrize(
    "text",
    [
        "Sunday,Closed\nMonday,9-5\nTuesday,9-5",
        "Sunday,Closed,Closed\nMonday,9:00,17:00\nTuesday,9:00,17:00",
        "Monday,9am,5pm\nTuesday,9am,5pm\nSunday,Closed,",
    ],
)
def test_the_first_day_is_no_header(seen, text):
    assert len(seen("x.csv", text)) == 3


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('See [fees]({% page "/x/" %}).', "See fees."),
        ("See [fees]({{ site.baseurl }}/x/).", "See fees."),
        ('{% include a.html %}\n\nPay. {{< figure src="a.png" >}}', "Pay."),
        ("{% comment %}\nIt was $9.\n{% endcomment %}\nPay.", "Pay."),
        ("Type `{% raw %}`.", "Type {% raw %}."),
        ("Call {{ site.phone }}.", "Call {{ site.phone }}."),
    ],
)
def test_template_tags_are_left_out(seen, text, wanted):
    assert seen("x.md", text) == [wanted]


def test_a_measure_keeps_its_hyphen_at_the_end_of_a_line(seen):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("Helvetica", size=11)
    pdf.multi_cell(0, text="We offer a six-\nmonth lease to a ten-\nant who asks.")
    assert seen("x.pdf", bytes(pdf.output())) == ["We offer a six-month lease to a tenant who asks."]
