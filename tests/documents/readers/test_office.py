import io
import zipfile

import docx
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from halfbeat.documents.files import read_passages
from halfbeat.values.text import Passage

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
MC = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def word_with(markup):
    document = docx.Document()
    document.styles.add_style("Old", WD_STYLE_TYPE.CHARACTER).font.strike = True
    document.styles.add_style("Older", WD_STYLE_TYPE.CHARACTER).base_style = document.styles["Old"]
    document.element.body.insert(0, parse_xml(f"<w:p {W} {MC}>{markup}</w:p>"))
    return document


def test_docx_keeps_document_order(tmp_path):
    document = docx.Document()
    document.add_heading("Club", 0)
    document.add_heading("Fees", 1)
    table = document.add_table(2, 2)
    for cell, text in zip(
        [*table.rows[0].cells, *table.rows[1].cells], ["Plan", "Price", "Pro", "$20"], strict=True
    ):
        cell.text = text
    document.add_paragraph("Classes:")
    document.add_paragraph("Judo", "List Bullet")
    document.add_paragraph("Room: Hall", "List Bullet 2")
    document.add_paragraph("Pay monthly. No refunds.")
    document.save(tmp_path / "club.docx")
    assert read_passages(tmp_path / "club.docx") == [
        Passage("Club, Fees", ("Plan: Pro; Price: $20.",)),
        Passage("Club, Fees", ("Classes:", "Judo; Room: Hall.")),
        Passage("Club, Fees", ("Pay monthly.", "No refunds.")),
    ]


@pytest.mark.parametrize(
    "markup",
    [
        run("$20 ", "<w:strike/>") + run("$12"),
        run("$20 ", "<w:dstrike/>") + run("$12", '<w:strike w:val="0"/>'),
        run("$20 ", '<w:rStyle w:val="Older"/>') + run("$12"),
        run("$20 ", "<w:vanish/>") + run("$12"),
        run("$20 ", '<w:color w:val="FFFFFF"/>') + run("$12"),
        run("$12") + run("1", '<w:vertAlign w:val="superscript"/>'),
        run("$12") + run("1", '<w:position w:val="8"/>'),
        f"<w:del>{run('$20')}</w:del><w:ins>{run('$12')}</w:ins>",
        "<w:r><w:instrText>REF price</w:instrText></w:r>" + run("$12"),
        f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Type')}</w:sdtContent></w:sdt>"
        f"<w:sdt><w:sdtContent>{run('$12')}</w:sdtContent></w:sdt>",
        "<w:r><mc:AlternateContent>"
        + "".join(
            f"<mc:{kind}><w:txbxContent><w:p>{run('$12')}</w:p></w:txbxContent></mc:{kind}>"
            for kind in ("Choice", "Fallback")
        )
        + "</mc:AlternateContent></w:r>",
    ],
)
def test_word_is_read_as_it_is_shown(seen, markup):
    assert seen("a.docx", word_with(markup)) == ["$12"]


def test_word_footnotes_headers_and_footers(seen):
    document = word_with(run("It is $49") + '<w:r><w:footnoteReference w:id="2"/></w:r>' + run(" a month."))
    notes = f'<w:footnotes {W}><w:footnote w:id="2"><w:p>{run("If billed yearly")}</w:p></w:footnote>'
    part = Part(PackURI("/word/notes.xml"), "application/xml", f"{notes}</w:footnotes>".encode())
    document.part.relate_to(part, f"{LINKS}/footnotes")
    section = document.sections[0]
    section.footer.paragraphs[0].text = "Call 555-0100 | Page 1 of 2"
    section.first_page_header.paragraphs[0].text = "Never shown"
    assert seen("a.docx", document) == ["It is $49 a month. If billed yearly.", "Call 555-0100"]


def test_word_structure_that_is_typed_by_hand(seen):
    document = docx.Document()
    document.add_paragraph().add_run("Entry fees").bold = True
    for text in ("Ticket\t\tPrice", "Adult\t$9", "Child\t\t$5", "1. Pay", "2. Enter", "• Hat", "• Towel"):
        document.add_paragraph(text)
    document.add_paragraph("Knock", "List Number")
    assert seen("a.docx", document) == [
        *("# Entry fees", "Ticket: Adult; Price: $9", "Ticket: Child; Price: $5"),
        *("1. Pay / Enter", "- Hat / Towel", "1. Knock"),
    ]


def test_word_merged_cells(seen):
    document = docx.Document()
    table = document.add_table(4, 3)
    table.cell(0, 0).merge(table.cell(0, 2)).text = "Fares"
    table.cell(2, 0).merge(table.cell(3, 0)).text = "Bus"
    for row, cells in enumerate([("By", "Who", "Fare"), ("", "Adult", "$3"), ("", "Child", "$1")], start=1):
        for column, text in enumerate(cells):
            table.cell(row, column).paragraphs[0].add_run(text)
    assert seen("a.docx", document) == [
        "[Fares]",
        "By: Bus; Who: Adult; Fare: $3",
        "By: Bus; Who: Child; Fare: $1",
    ]


def test_slides(seen):
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[at]) for at in (1, 1, 5))
    first.shapes.title.text, first.placeholders[1].text = "Bring", "A hat\nA towel"
    first.notes_slide.notes_text_frame.text = "Towels cost $2."
    first.shapes.add_textbox(-900, 0, 500, 500).text_frame.text = "Parked beside the slide."
    prices = first.shapes.add_group_shape().shapes.add_textbox(0, 0, 500, 500).text_frame.paragraphs[0]
    for text, strike in (("$20 ", "sngStrike"), ("$12 each.", "noStrike")):
        (part := prices.add_run()).text = text
        part.font._element.set("strike", strike)
    hidden.shapes.title.text = "Old prices"
    hidden.element.set("show", "0")
    last.shapes.title.text = "Fees"
    table = last.shapes.add_table(2, 2, 0, 0, 500, 500).table
    for cell, text in zip(table.iter_cells(), ("Plan", "Term", "Pro", "Yearly"), strict=True):
        cell.text = text
    chart = CategoryChartData(number_format='"$"0')
    chart.categories = ["May"]
    chart.add_series("Rent", [40])
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 500, 500, chart)
    assert seen("a.pptx", deck) == [
        *("# Bring", "- A hat / A towel", "$12 each.", "Towels cost $2."),
        *("# Fees", "Plan: Pro; Term: Yearly", "May; Rent: $40"),
    ]


def open_document(body):
    prefixes = " ".join(f'xmlns:{each}="urn:{each}"' for each in ("office", "style", "text", "table", "draw"))
    styles = """
        <style:style style:family="text" style:name="Old">
          <style:text-properties style:text-line-through-style="solid"/></style:style>
        <style:style style:family="text" style:name="Up">
          <style:text-properties style:text-position="super 58%"/></style:style>
        <style:style style:family="table" style:name="Off">
          <style:table-properties table:display="false"/></style:style>
        <text:list-style style:name="Steps">
          <text:list-level-style-number text:level="1" style:num-format="1"/></text:list-style>"""
    content = f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>{body}</office:body>"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(
            "content.xml", f"<office:document-content {prefixes}>{content}</office:document-content>"
        )
    return data.getvalue()


def test_open_document_text(seen):
    body = """<office:text>
        <text:tracked-changes><text:p>Deleted.</text:p></text:tracked-changes>
        <text:h text:outline-level="1">Fees</text:h>
        <text:p>It is <text:span text:style-name="Old">$20</text:span><text:s/>$9<text:span
          text:style-name="Up">99</text:span><text:note><text:note-citation>1</text:note-citation>
          <text:note-body><text:p>Cash only.</text:p></text:note-body></text:note>.
          <office:annotation><text:p>Too low?</text:p></office:annotation>
          <draw:frame><draw:text-box><text:p>Dogs go free.</text:p></draw:text-box></draw:frame></text:p>
        <text:section text:display="none"><text:p>Hidden.</text:p></text:section>
        <text:list text:style-name="Steps"><text:list-item><text:p>Pay</text:p>
          <text:list><text:list-item><text:p>Here</text:p></text:list-item></text:list></text:list-item>
        </text:list></office:text>"""
    assert seen("a.odt", open_document(body)) == [
        "# Fees",
        "It is $9.99. Cash only.",
        "Dogs go free.",
        "1. Pay (Here)",
    ]


def test_open_document_spreadsheet(seen):
    def row(*cells, more=""):
        written = (
            f"<table:table-cell {extra}><text:p>{text}</text:p></table:table-cell>" for text, extra in cells
        )
        rest = '<table:table-cell table:number-columns-repeated="16000"/>'
        return f"<table:table-row {more}>{''.join(written)}{rest}</table:table-row>"

    rows = [
        '<table:table-column/><table:table-column table:visibility="collapse"/>',
        row(("Day", ""), ("Cost", ""), ("Adult", ""), ("Child", "")),
        row(("Monday", ""), ("$1", ""), ("$9.00", 'table:number-columns-repeated="2"')),
        row(("Sunday", ""), ("$1", ""), ("$2", ""), more='table:visibility="filter"'),
        row(more='table:number-rows-repeated="1048000"'),
    ]
    hidden = f'<table:table table:style-name="Off">{row(("Wages", ""))}</table:table>'
    body = f"<office:spreadsheet><table:table>{''.join(rows)}</table:table>{hidden}</office:spreadsheet>"
    assert seen("a.ods", open_document(body)) == ["Day: Monday; Adult: $9.00; Child: $9.00"]
