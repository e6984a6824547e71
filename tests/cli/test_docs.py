import json
import os

import pytest
from typer.testing import CliRunner

from halfbeat import InputError
from halfbeat.cli.main import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HALFBEAT_CACHE", str(tmp_path / "cache"))
    (docs := tmp_path / "docs").mkdir()
    (docs / "ferry.md").write_text("# Ferry\n\nA ticket costs $12.")
    (docs / "empty.txt").touch()
    return lambda *flags: (
        CliRunner().invoke(app, ["docs", "--docs", "docs", *flags], catch_exceptions=False).stdout
    )


def test_it_shows_the_pieces_and_what_was_skipped_without_a_model(run, tmp_path):
    assert run().splitlines() == [
        "ferry.md: 1 piece",
        "  [text] Ferry: A ticket costs $12.",
        f"Skipped: docs{os.sep}empty.txt is empty: it has no text to read. Add some, or remove the file.",
        "Read 1 piece from 1 document, and skipped 1.",
    ]
    assert "$12" not in run("--brief") and not (tmp_path / "cache").exists()


def test_one_file_as_json(run):
    piece = {"kind": "text", "heading": "Ferry", "page": None, "text": "Ferry: A ticket costs $12."}
    files = [{"name": "ferry.md", "piece_count": 1, "pieces": [piece]}]
    assert json.loads(run("--json", "--file", "ferry.md")) == {"files": files, "skipped": [], "websites": []}
    with pytest.raises(InputError, match="No document is named 'fery'"):
        run("--file", "fery")


@pytest.mark.skipif(os.name != "posix", reason="needs control characters in a name")
def test_a_name_cannot_steer_the_terminal(run, tmp_path):
    (tmp_path / "docs/\x1b[2J.md").write_text("Dogs are welcome.")
    assert "\\x1b[2J.md: 1 piece" in (shown := run()) and "\x1b" not in shown
