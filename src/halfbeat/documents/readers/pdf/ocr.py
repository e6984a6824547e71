"""Has Tesseract read a scanned page."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import pypdfium2 as pdfium

from halfbeat.documents.readers.pdf.drawn import Drawn, drawn_on

_DOTS_PER_INCH = 300
_MOST_PIXELS = 5_000  # On a side.
_MOST_SECONDS = 120
_LEAST_CONFIDENCE = 70  # Of 100, for the page's median word.


class ScanError(Exception):
    """Its message goes on from "is a scan, and"."""


def recognised(page: pdfium.PdfPage) -> Drawn:
    """Tesseract writes a PDF of the words where they stand, which is then read like any other."""
    scale = min(_DOTS_PER_INCH / 72, _MOST_PIXELS / max(page.get_size()))
    bitmap = page.render(scale=scale, grayscale=True)
    picture = b"P5 %d %d 255\n" % (bitmap.width, bitmap.height) + bitmap.to_numpy().tobytes()
    bitmap.close()
    with tempfile.TemporaryDirectory() as folder:
        base = Path(folder, "page")
        options = ["--dpi", str(_DOTS_PER_INCH), "--psm", "1", "-c", "textonly_pdf=1", "pdf", "tsv"]
        try:
            subprocess.run(
                ["tesseract", "-", str(base), *options],
                input=picture,
                capture_output=True,
                check=True,
                timeout=_MOST_SECONDS,
                env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # Calls need the other cores.
            )
        except FileNotFoundError as error:
            raise ScanError("Tesseract is not installed. Install it, or run OCR on the file.") from error
        except (OSError, subprocess.SubprocessError) as error:
            raise ScanError("Tesseract failed on it. Check that its English data is installed.") from error
        rows = [line.split("\t") for line in base.with_suffix(".tsv").read_text("utf-8").splitlines()[1:]]
        confidences = [float(row[-2]) for row in rows if row[-1].strip()]
        if confidences and statistics.median(confidences) < _LEAST_CONFIDENCE:
            raise ScanError("it is too unclear to read. Scan it again.")
        with pdfium.PdfDocument(base.with_suffix(".pdf").read_bytes()) as words:
            return drawn_on(words[0])
