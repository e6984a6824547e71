import io
import zipfile
import zlib

import docx
import pytest

from halfbeat.documents import formats
from halfbeat.errors import DocumentError


def word_with(body):
    docx.Document().save(plain := io.BytesIO())
    with (
        zipfile.ZipFile(plain) as source,
        zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name in source.namelist():
            is_text = name == "word/document.xml"
            archive.writestr(
                name, f"<document><body>{body}</body></document>" if is_text else source.read(name)
            )
    return data.getvalue()


def spanned_cell():
    return word_with('<tbl><tr><tc><tcPr><gridSpan val="2000000000"/></tcPr></tc></tr></tbl>')


def packed_pdf():
    packer = zlib.compressobj(1)
    stream = b"".join(packer.compress(bytes(1_000_000)) for _ in range(201)) + packer.flush()
    return b"%PDF-1.7\n1 0 obj <</Filter/FlateDecode>> stream\n" + stream


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.html", lambda: "<div>" * 500 + "Tea.", "is nested deeper than the limit of 256 levels"),
        ("a.md", lambda: "> " * 30 + "Tea.", "is nested deeper than the limit of 20 levels"),
        ("a.docx", lambda: word_with("<sdt>" * 300 + "</sdt>" * 300), "is nested deeper than the limit"),
        ("a.docx", lambda: word_with(" " * 51_000_000), "unpacks to more than the limit of 50 MB"),
        ("a.docx", lambda: word_with("<p/>" * 2_000_001), "limit of 2,000,000 XML tags"),
        ("a.docx", spanned_cell, "limit of 200,000 cells"),
        ("a.html", lambda: "<br>" * 200_001, "limit of 200,000 elements"),
        ("a.txt", lambda: "tea " * 1_250_001, "limit of 5,000,000 characters"),
        ("a.csv", lambda: "a,b\n" * 200_001, "limit of 200,000 cells"),
        ("a.pdf", packed_pdf, "unpacks to more than the limit of 200 MB"),
    ],
)
def test_a_file_past_a_limit_is_refused_by_name(seen, name, make, message):
    with pytest.raises(DocumentError, match=f"{name} .*{message}"):
        seen(name, make())


def test_nesting_within_the_limit_is_read(seen):
    assert seen("a.html", "<div>" * 250 + "It is $3.") == ["It is $3."]


@pytest.mark.parametrize("name", ["a.md", "a.html", "a.csv"])
def test_an_endless_word_is_left_out_and_reported(seen, name):
    text, note = seen(name, f"The key {'x' * 40_000} is free.")
    assert text == "The key is free."
    assert "limit of 200 characters" in note


def test_the_readers_version_follows_their_source_and_tesseract(tmp_path, monkeypatch):
    version = formats.readers_version.__wrapped__
    for folder in ("documents/readers/pdf", "values"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "values/text.py").touch()
    monkeypatch.setattr(formats, "__file__", str(tmp_path / "documents/formats.py"))
    monkeypatch.setenv("PATH", str(tmp_path))
    versions = [version()]
    (tmp_path / "documents/readers/pdf/text.py").write_text("changed")
    versions.append(version())
    (tmp_path / "tesseract").touch(mode=0o755)
    assert len({*versions, version()}) == 3
