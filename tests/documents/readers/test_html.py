import pytest

from halfbeat.documents.files import read_pieces


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("$49<sup>1</sup> a month", "$49 a month"),
        ("$49¹ a month", "$49 a month"),
        ("$49<sup>1,2</sup>, or 5%<sup>*</sup>", "$49, or 5%"),
        ('$49<sup><a href="#n">12</a></sup>', "$49"),
        ("$9<sup>99</sup>", "$9.99"),
        ("<sup>$</sup>9<sup>99</sup>", "$9.99"),
        ("$9<sup>.99</sup>", "$9.99"),
        ('$9<span style="vertical-align: super">99</span>', "$9.99"),
        ("The 1<sup>st</sup> floor has 40 m<sup>2</sup>", "The 1st floor has 40 m²"),
        ("2<sup>1</sup>/<sub>2</sub> hours", "2 1/2 hours"),
        ("From 9<sup>am</sup> at 20<sup>o</sup>C", "From 9am at 20°C"),
        ("<strike>$20</strike> $12", "$12"),
        ('<span style="text-decoration: red line-through">$20</span> $12', "$12"),
        ('<style>p .was { text-decoration-line: line-through }</style><p><b class="was">$20</b> $12', "$12"),
        ('<span class="line-through">$20</span> $12', "$12"),
        ("<del><p>$20</p></del><p>$12", "$12"),
        ('<p style="DISPLAY: none">$20<p>$12', "$12"),
        ("<h2></h2><p hidden>$20<p>$12", "$12"),
        ('<style>p { display: block } .old { display: none }</style><p class="old">$20<p>$12', "$12"),
        ('<p style="position: absolute; left: -9999px">$20<p style="opacity: 0">$9<p>$12', "$12"),
        ("<style>@media print { p { display: none } }</style><p>$12", "$12"),
        ("<style>p { display: none } @media (min-width: 40em) { p { display: block } }</style><p>$12", "$12"),
        ('<p class="hidden md:block">$12<p class="hidden">$20', "$12"),
        ('<i aria-hidden="true">check</i> <span aria-hidden="true">$12</span><video>No video</video>', "$12"),
        ('<div style="display: flex"><span>Tea</span><span>$3</span></div>', "Tea $3"),
        ("Sizes: <select><option>Small $5<option>Large $8</select>", "Sizes: Small $5, Large $8"),
        ("De&shy;liv&shy;ery is free", "Delivery is free"),
    ],
)
def test_only_what_is_seen_is_read(seen, markup, wanted):
    assert seen("page.html", markup) == [wanted]


@pytest.mark.parametrize(
    "markup",
    [
        "<details><summary>{q}</summary><p>{a}</p></details>",
        "<ul><li><details><summary>{q}</summary>{a}</details></ul>",
        '<button aria-controls="a">{q}</button><p><p id="a" hidden>{a}</p>',
        '<style>.panel {{ display: none }}</style><body><button>{q}</button><div class="panel">{a}</div>',
        '<style>.a {{ display: none }} .open .a {{ display: block }}</style><p>{q}<hr><p class="a">{a}',
        '<div>{q}</div><div style="display: none">{a}</div>',
        '<p>{q}<hr><div role="tabpanel" hidden>{a}</div>',
    ],
)
def test_what_can_be_opened_is_read(tmp_path, markup):
    question, answer = "How long does delivery take?", "Four working days."
    (file := tmp_path / "faq.html").write_text(markup.format(q=question, a=answer))
    assert [(piece.topic, piece.parts) for piece in read_pieces(file)] == [(f"faq. {question}", (answer,))]


@pytest.mark.parametrize(
    "markup",
    [
        "<table><tr><th>Day<th>Price Adult<th>Price Child<tr><td>Monday<td>$9<td>$5</table>",
        "<table><tr><th rowspan=2>Day<th colspan=2>Price<tr><th>Adult<th>Child<tr><td>Monday<td>$9<td>$5",
        "<table><tr><th><h3>Day</h3><th>Price Adult<th>Price Child<tr><td>Monday<td>$9<td>$5</table>",
        "<table><tr><th>Day<th hidden>Cost<th>Price Adult<th>Price Child"
        "<tr><td>Monday<td hidden>$1<td>$9<td>$5<tr hidden><td>Sunday<td><td>$1<td>$1</table>",
        '<div role="table"><div role="row"><span role="columnheader">Day</span><span role="columnheader">'
        'Price Adult</span><span role="columnheader">Price Child</span></div><div role="row">'
        '<span role="cell">Monday</span><span role="cell">$9</span><span role="cell">$5</span></div></div>',
    ],
)
def test_a_cell_stays_under_its_name(seen, markup):
    assert seen("page.html", markup) == ["Day: Monday; Price Adult: $9; Price Child: $5"]


def test_a_row_across_a_table_names_the_rows_below(seen):
    rows = "<tr><td colspan=2>Hot<tr><td>Tea<td>$3<tr><td colspan=2>Iced<tr><td>Tea<td><ul><li>$4<li>$5</ul>"
    assert seen("page.html", f"<table><tr><th>Drink<th>Price{rows}</table>") == [
        *("[Hot]", "Drink: Tea; Price: $3"),
        *("[Iced]", "Drink: Tea; Price: $4; $5"),
    ]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("iso-8859-15", "iso-8859-15"), ("latin1", "cp1252"), ("latin1", "utf-8-sig"), ("utf-8", "cp1252")],
)
def test_a_pages_encoding(seen, declared, encoding):
    page = f'<meta charset="{declared}"><p>The café charges €3.'
    assert seen("page.html", page.encode(encoding)) == ["The café charges €3."]
