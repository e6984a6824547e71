"""Saves a folder of Markdown in other formats, with the programs that a business would use."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from markdown_it import MarkdownIt
from openpyxl import Workbook

from halfbeat.errors import InputError

_TABLE = re.compile(r"(?m)(?:^\|.*\n)+")
_RULED = '<table border="1" cellpadding="4" cellspacing="0">'
_UNRULED = '<table cellpadding="4">'
_NUMBER = re.compile(r"([$£€]?)([1-9]\d{0,2}(?:,\d{3})*|0)(?:\.(\d+))?(%?)")


def save_as(name: str, sources: Sequence[Path], folder: Path) -> None:
    """Writes each Markdown file's text into `folder`, in the format that FORMATS gives that name."""
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        FORMATS[name](sources, folder, Path(scratch))


def _markdown(sources: Sequence[Path], folder: Path, scratch: Path) -> None:
    for source in sources:
        shutil.copy(source, folder)


def _pages(sources: Sequence[Path], folder: Path, table: str) -> list[Path]:
    parser = MarkdownIt("commonmark", {"breaks": True}).enable("table")
    pages = [folder / f"{source.stem}.html" for source in sources]
    for source, page in zip(sources, pages, strict=True):
        body = parser.render(source.read_text("utf-8")).replace("<table>", table)
        page.write_text(f'<!doctype html><meta charset="utf-8"><body>{body}', "utf-8")
    return pages


def _written(suffix: str, sources: Sequence[Path], folder: Path, scratch: Path) -> None:
    _libreoffice(_pages(sources, scratch, _RULED), "HTML (StarWriter)", suffix, folder, scratch)


def _printed(sources: Sequence[Path], folder: Path, scratch: Path) -> None:
    for page in _pages(sources, scratch, _UNRULED):
        options = ["--headless", "--no-sandbox", "--disable-background-networking", "--no-pdf-header-footer"]
        output = f"--print-to-pdf={folder / page.stem}.pdf"
        _run(["chromium", *options, f"--user-data-dir={scratch / 'profile'}", output, page.as_uri()])


def _tables_apart(suffix: str, sources: Sequence[Path], folder: Path, scratch: Path) -> None:
    """Each table becomes a sheet, under a title made of its headings. The other text stays Markdown."""
    for source in sources:
        text = source.read_text("utf-8") + "\n"
        for number, table in enumerate(_TABLE.finditer(text), start=1):
            headings = re.findall(r"(?m)^#+ (.*)", text[: table.start()])
            names, _, *rows = (
                [cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table[0].splitlines()
            )
            title = ", ".join(dict.fromkeys(headings[:1] + headings[-1:]))
            _workbook([[title], [], names, *rows]).save(scratch / f"{source.stem}-{number}.xlsx")
        (folder / source.name).write_text(_TABLE.sub("", text), "utf-8")
    if sheets := sorted(scratch.glob("*.xlsx")):
        _libreoffice(sheets, "Calc MS Excel 2007 XML", suffix, folder, scratch)


def _workbook(rows: Sequence[Sequence[str]]) -> Workbook:
    """Prices, percentages and counts are stored as numbers, with a format that shows them as written."""
    book = Workbook()
    for top, row in enumerate(rows, start=1):
        for left, text in enumerate(row, start=1):
            cell = book.worksheets[0].cell(top, left, text)
            if number := _NUMBER.fullmatch(text):
                sign, whole, decimals, percent = number.groups("")
                cell.value = float(f"{whole.replace(',', '')}.{decimals}e{-2 * len(percent)}")
                cell.number_format = f'"{sign}"#,##0.{"0" * len(decimals)}'.rstrip(".") + percent
    return book


def _libreoffice(files: Sequence[Path], read_as: str, suffix: str, folder: Path, scratch: Path) -> None:
    profile = f"-env:UserInstallation={(scratch / 'profile').as_uri()}"
    options = ["--headless", f"--infilter={read_as}", "--convert-to", suffix]
    _run(["soffice", profile, *options, "--outdir", folder, *files])


def _run(command: Sequence[str | Path]) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(f"Cannot run {command[0]}. Install LibreOffice and Chromium.") from error


FORMATS: dict[str, Callable[[Sequence[Path], Path, Path], None]] = {
    "markdown": _markdown,
    "html": partial(_written, "html"),
    "docx": partial(_written, "docx"),
    "odt": partial(_written, "odt"),
    "pdf-libreoffice": partial(_written, "pdf"),
    "pdf-chromium": _printed,
    "xlsx": partial(_tables_apart, "xlsx"),
    "ods": partial(_tables_apart, "ods"),
}
