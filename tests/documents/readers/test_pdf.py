import pytest
from fpdf import FPDF
from pypdf import PdfWriter

from halfbeat.documents.files import read_passages
from halfbeat.errors import DocumentError
from halfbeat.values.text import Passage


def sentences(passages):
    return [list(passage.sentences) for passage in passages]


def write_pdf(file, *pages):
    """Each page is a list of lines; "# " sets a line in larger type, and "~ " in smaller."""
    pdf = FPDF()
    for lines in pages:
        pdf.add_page()
        for line in lines:
            pdf.set_font("Helvetica", size={"# ": 18, "~ ": 8}.get(line[:2], 11))
            pdf.cell(text=line.removeprefix("# ").removeprefix("~ "), new_x="LMARGIN", new_y="NEXT")
    pdf.output(file)
    return file


def lock_pdf(file, password):
    writer = PdfWriter(clone_from=file)
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file)
    return file


def test_pdf_rejoins_lines_and_keeps_pages(tmp_path):
    file = write_pdf(
        tmp_path / "guide.pdf",
        ["# Loans", "Members may borrow any equip-", "ment from the desk. It is due", "1"],
        ["by noon. Ask first.", "# Fees", "Pay for:", "- towels", "- locks", "Page 2 of 2"],
    )
    assert read_passages(file) == [
        Passage("Loans", ("Members may borrow any equipment from the desk.", "It is due by noon."), 1),
        Passage("Loans", ("Ask first.",), 2),
        Passage("Fees", ("Pay for:", "towels.", "locks."), 2),
    ]


def test_pdf_running_heads_are_read_once(tmp_path):
    file = write_pdf(
        tmp_path / "guide.pdf", *(["Draft 7.", f"Rule {name}."] for name in ("one", "two", "six"))
    )
    assert sentences(read_passages(file)) == [["Draft 7.", "Rule one."], ["Rule two."], ["Rule six."]]


@pytest.mark.parametrize(
    ("foot", "kept"),
    [
        (["~ Acme Ltd, Leeds", "~ - {} -"], ["Acme Ltd, Leeds"]),
        (["{}", "~ Acme Ltd, Leeds"], ["Acme Ltd, Leeds"]),
        (["Confidential | Page {} of 2"], ["Confidential | Page 1 of 2"]),
    ],
)
def test_pdf_margins_do_not_interrupt_a_sentence(tmp_path, foot, kept):
    bodies = (
        ["# Claims", "Claims for travel and for meals are paid by the"],
        ["finance team within ten days."],
    )
    pages = (
        ["~ Staff guide", "~ Revision 4", *body, *(line.format(number) for line in foot)]
        for number, body in enumerate(bodies, 1)
    )
    assert sentences(read_passages(write_pdf(tmp_path / "guide.pdf", *pages))) == [
        ["Staff guide.", "Revision 4."],
        ["Claims for travel and for meals are paid by the finance team within ten days."],
        kept,
    ]


def test_pdf_keeps_a_fact_that_two_pages_share(tmp_path):
    file = write_pdf(tmp_path / "range.pdf", ["# Kettle", "It costs $20."], ["# Toaster", "It costs $20."])
    assert read_passages(file) == [
        Passage("Kettle", ("It costs $20.",), 1),
        Passage("Toaster", ("It costs $20.",), 2),
    ]


def test_pdf_ligatures_become_letters(tmp_path):
    pdf = FPDF()
    pdf.set_compression(False)
    pdf.add_page()
    pdf.set_font("Helvetica")
    pdf.cell(text="The of\xaece")
    # Adobe's standard encoding has the "fi" ligature at 0xAE.
    data = bytes(pdf.output()).replace(b"Encoding /WinAnsiEncoding", b"Encoding/StandardEncoding")
    (tmp_path / "guide.pdf").write_bytes(data)
    assert sentences(read_passages(tmp_path / "guide.pdf")) == [["The office"]]


def test_pdf_with_an_empty_password_opens(tmp_path):
    file = lock_pdf(write_pdf(tmp_path / "guide.pdf", ["It opens."]), "")
    assert read_passages(file) == [Passage("guide", ("It opens.",), 1)]


def test_locked_pdf(tmp_path):
    with pytest.raises(DocumentError, match=r"guide\.pdf is locked with a password\. Save a copy"):
        read_passages(lock_pdf(write_pdf(tmp_path / "guide.pdf", ["Private."]), "secret"))
