import errno
import subprocess
import sys
from pathlib import Path

import pytest

from halfbeat.documents.files import MAX_FILE_MEGABYTES, find_documents, read_passages
from halfbeat.errors import DocumentError
from halfbeat.values.text import Passage


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="notes.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return read_passages(tmp_path / name)

    return write_and_read


def sentences(passages):
    return [list(passage.sentences) for passage in passages]


def test_finds_documents_recursively_in_order(tmp_path):
    for name in ["b.PDF", "a/c.md", "a/photo.png", ".git/x.txt", ".draft.md", "~$plan.docx"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_documents(tmp_path) == ([tmp_path / "a/c.md", tmp_path / "b.PDF"], [tmp_path / "a/photo.png"])
    assert find_documents(tmp_path / "b.PDF") == ([tmp_path / "b.PDF"], [])


def test_says_why_no_documents_were_found(tmp_path):
    with pytest.raises(DocumentError, match="missing does not exist"):
        find_documents(tmp_path / "missing")
    with pytest.raises(DocumentError, match="is an empty folder"):
        find_documents(tmp_path)
    (tmp_path / "prices.numbers").touch()
    with pytest.raises(DocumentError, match=r"found: \.numbers.*one of: \.txt"):
        find_documents(tmp_path)


def test_importing_loads_no_parser():
    parsers = {"bs4", "chardet", "lxml", "markdown_it", "openpyxl", "pypdfium2"}
    script = f"import sys, halfbeat.knowledge.documents; print(sys.modules.keys() & {parsers})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_heading_is_the_nearest_headings_or_the_file_name(read):
    text = "Zero.\n# Guide\nOne.\n## Meals\nTwo.\n### June 5\nThree.\n## Travel\nFour."
    headings = [passage.heading for passage in read(text, "staff_guide-2.md")]
    assert headings == ["staff guide 2", "Guide", "Guide, Meals", "Meals, June 5", "Guide, Travel"]


def test_front_matter_gives_the_title(read):
    assert read('---\ntitle: "Fees"\ntags:\n  - a\n---\nPay.', "x.md") == [Passage("Fees", ("Pay.",))]


def test_a_heading_with_nothing_under_it_is_kept(read):
    assert sentences(read("## Closed on 4 July\n## Fees\nPay.")) == [["Closed on 4 July"], ["Pay."]]


def test_plain_titles_become_headings(read):
    assert read("PARKING\nIt is free.\n\nGuest Rules\n\nSign in.") == [
        Passage("PARKING", ("It is free.",)),
        Passage("Guest Rules", ("Sign in.",)),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Pay** at [the desk](https://example.com) with `cash`.", [["Pay at the desk with cash."]]),
        ("It is ~~$5~~ $6.<!-- check -->", [["It is $6."]]),
        ("Bring:\n\n- a pen\n- an ID.\n\nThanks.", [["Bring:", "a pen.", "an ID."], ["Thanks."]]),
        ("1. Knock\n2. Wait", [["Knock.", "Wait."]]),
        ("• tea\n• coffee", [["tea.", "coffee."]]),
        ("- Fruit\n  - apples\n- Bread", [["Fruit.", "apples.", "Bread."]]),
        (
            "- **Pottery**\n  - Time: 9 a.m.\n  - Room: Kiln.\n- Chess\n  - Room: Attic",
            [["Pottery; Time: 9 a.m.; Room: Kiln."], ["Chess; Room: Attic."]],
        ),
        (
            "| Plan | Price | Seats |\n|-|-|-|\n| Pro | $20 | 5 |\n| Free | | 1 |",
            [["Plan: Pro; Price: $20; Seats: 5.", "Plan: Free; Seats: 1."]],
        ),
        ("**Is it free?**\n\nYes, it is.\n\nCome.", [["Is it free?", "Yes, it is."], ["Come."]]),
        ("Q: Dogs?\nA: No\nQ: Cats?\nA: Yes", [["Q: Dogs?", "A: No."], ["Q: Cats?", "A: Yes."]]),
        ("Parking is free\nLunch is at noon", [["Parking is free.", "Lunch is at noon."]]),
        ("The mill\nmade cloth\nfor export.[2]", [["The mill made cloth for export.[2]"]]),
        ("wifi is free\nlunch is at noon", [["wifi is free.", "lunch is at noon."]]),
        (
            "The annual meeting takes place in New\nYork, in a well-\nknown hall. All may\nattend.",
            [["The annual meeting takes place in New York, in a well-known hall.", "All may attend."]],
        ),
        ("\ufeff    One is\r\n    indented.\r\n\r\n\tSo is two.", [["One is indented."], ["So is two."]]),
    ],
)
def test_text_structure(read, text, expected):
    assert sentences(read(text)) == expected


@pytest.mark.parametrize("name", ["notes.txt", "notes.md"])
@pytest.mark.parametrize(
    "text",
    [
        "1850. The mill opened.",
        "If a < b and 2*3*4 > 5, stop.",
        "If a<b and c>d, type <your name> for AT&T.",
        "Open my_file_name in C:\\Users.",
    ],
)
def test_prose_loses_no_characters(read, text, name):
    assert read(text, name) == [Passage("notes", (text,))]


def test_one_paragraph_per_line(read):
    line = "This goes on" + " and on" * 25 + "."
    assert sentences(read(f"{line}\n{line}")) == [[line], [line]]


def test_a_long_list_is_split_and_keeps_its_lead_in(read):
    item = "One two three four five six seven eight nine ten."
    assert sentences(read("Rules:\n" + f"- {item}\n" * 20)) == [
        ["Rules:", *[item] * 15],
        ["Rules:", *[item] * 5],
    ]


def test_html(read):
    page = """<!doctype html><html><head><title>Gym</title><style>p {}</style></head><body>
        <nav><a href="/">Home</a></nav><script>track()</script>
        <div>Tea &amp; <b>cof</b>fee
        Are free.</div>
        <h2>Fees</h2><ul><li>Towels<li>Locks</ul>
        <table><tr><th>Day<th>Class<tr><td rowspan=2>Monday<td>Yoga<tr><td>Judo</table>
        <table><tr><th>Phone<td>555-0100<tr><th>Owner<td>The city</table>
        <dl><dt>Sauna<dd>Closed</dl>"""
    assert read(page, "gym.HTM") == [
        Passage("Gym", ("Tea & coffee Are free.",)),
        Passage("Fees", ("Towels.", "Locks.")),
        Passage("Fees", ("Day: Monday; Class: Yoga.", "Day: Monday; Class: Judo.")),
        Passage("Fees", ("Phone: 555-0100.", "Owner: The city.")),
        Passage("Fees", ("Sauna: Closed.",)),
    ]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.pdf", b"%PDF-1.7\ncut short", "is damaged or is not a PDF"),
        ("a.docx", b"PK\x03\x04cut short", "is damaged or is not a Word file"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "is locked with a password or is in an old Office format"),
        ("a.xlsx", b"item,price", "is damaged or is not an Excel workbook"),
        ("a.csv", b'item,price\n"tea,1\nbun,2', "has a quote that is not closed, on line 2"),
        ("a.pdf", b"", "is empty"),
        ("a.md", b" \n\n", "is empty"),
        ("a.html", b"<script>draw()</script>", "is empty"),
        ("a.txt", b"\0\1\2", "holds binary data"),
        ("a.rtf", b"a,b", "is not of a supported type"),
    ],
)
def test_unusable_files_are_named_with_the_cause(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(DocumentError) as raised:
        read_passages(tmp_path / name)
    assert str(raised.value).startswith(f"{tmp_path / name} {message}")


def test_file_past_the_size_limit(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(MAX_FILE_MEGABYTES * 1_000_000 + 1)
    with pytest.raises(DocumentError, match=r"big\.txt is larger than the limit of 50 MB"):
        read_passages(tmp_path / "big.txt")


def test_permission_denied(tmp_path, monkeypatch):
    def refuse(file):
        raise PermissionError(errno.EACCES, "Permission denied", str(file))

    (tmp_path / "private.txt").touch()
    # File modes do not stop root, which containers often run tests as.
    monkeypatch.setattr(Path, "read_bytes", refuse)
    with pytest.raises(DocumentError, match=r"private\.txt cannot be read: permission denied\. Give your"):
        read_passages(tmp_path / "private.txt")
