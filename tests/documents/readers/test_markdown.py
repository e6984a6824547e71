import pytest

from halfbeat.documents.files import read_passages
from halfbeat.tasks.fill import read_input
from halfbeat.values.text import Passage


@pytest.mark.parametrize(
    "front",
    [
        '+++\ntitle = "Fees"\n[extra]\ndraft = true\n+++',
        "---\nTitle: Fees\nLast Updated: 2024\n---",
        "---\n# Not a heading\ntitle: Fees\n\ntags:\n- a\n...",
    ],
)
def test_front_matter_is_left_out(tmp_path, front):
    (file := tmp_path / "x.md").write_text(f"{front}\nPay.")
    assert read_passages(file) == [Passage("Fees", ("Pay.",))]


def test_text_between_two_rules_is_not_front_matter(seen):
    text = "---\nNote: we have moved.\n\nCome to the mill.\n\n---\nPay."
    assert seen("x.md", text) == ["Note: we have moved.", "Come to the mill.", "Pay."]


def test_a_footnote_stays_with_its_paragraph(seen):
    text = "It is $49[^1] a month\n\nPay online.\n\n[^1]: If billed *yearly*."
    assert seen("x.md", text) == ["It is $49 a month. If billed yearly.", "Pay online."]


def test_tags_in_markdown_hide_as_they_do_in_a_page(seen):
    assert seen("x.md", 'It is <span style="display:none">$20</span> $49<sup>1</sup>.') == ["It is $49."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["Tea costs £3.", "Niamh’s café is open 9–5.", "Up to £25,000–£49,999."])
def test_common_encodings(seen, text, encoding):
    assert seen("x.txt", text.encode(encoding)) == [text]


@pytest.mark.parametrize(
    ("name", "data", "wanted"),
    [
        ("order.md", b"It is ~~$20~~ $12.", "order\n\nIt is $12."),
        ("order.html", b"It is $49<sup>1</sup>.", "order\n\nIt is $49."),
        ("order.txt", "Dear Zoë,\r\n2 * tea".encode("cp1252"), "Dear Zoë,\n2 * tea"),
    ],
)
def test_fill_reads_its_input_with_the_same_readers(tmp_path, name, data, wanted):
    (tmp_path / name).write_bytes(data)
    assert read_input(tmp_path / name) == wanted
