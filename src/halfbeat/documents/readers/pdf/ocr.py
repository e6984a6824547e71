"""Has Tesseract read a scanned page."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from halfbeat.documents.readers.pdf.drawn import Drawn, drawn_on

_DOTS_PER_INCH = 300
_MOST_PIXELS = 5_000  # On a side.
_MOST_SECONDS = 120
_SHORTEST_RULE, _THICKEST_RULE = 81, 9  # In pixels.
_LEAST_CONFIDENCE = 70  # Of 100.


class ScanError(Exception):
    """Its message goes on from "is a scan, and"."""


def recognised(page: pdfium.PdfPage) -> tuple[Drawn, list[str]]:
    """The words where they stand, from a PDF that Tesseract writes, and the figures that it doubts."""
    scale = min(_DOTS_PER_INCH / 72, _MOST_PIXELS / max(page.get_size()))
    bitmap = page.render(scale=scale, grayscale=True)
    picture = b"P5 %d %d 255\n" % (bitmap.width, bitmap.height) + _without_rules(bitmap.to_numpy()).tobytes()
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
            figures = (row for row in rows if any(map(str.isdigit, row[-1])))
            return drawn_on(words[0]), [row[-1] for row in figures if float(row[-2]) < _LEAST_CONFIDENCE]


def _without_rules(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Tesseract takes a table's rules for brackets and digits, so long thin lines are whitened."""
    is_dark, clean = grey < 200, grey.copy()
    for dark, pixels in ((is_dark, clean), (is_dark.T, clean.T)):
        is_long = _in_runs(dark, _SHORTEST_RULE)
        pixels[is_long & ~_in_runs(is_long.T, _THICKEST_RULE).T] = 255
    return clean


def _in_runs(marks: NDArray[np.bool_], length: int) -> NDArray[np.bool_]:
    """The marks that stand in a level run of at least that odd length."""

    def counts(each: NDArray[np.bool_]) -> NDArray[np.int16]:
        sums = np.pad(each, ((0, 0), (length // 2 + 1, length // 2))).cumsum(axis=1, dtype=np.int16)
        return np.asarray(sums[:, length:] - sums[:, :-length])

    return counts(counts(marks) == length) > 0
