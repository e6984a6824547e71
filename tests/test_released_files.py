"""What commit 16f847d wrote, and a program written for it, still work. See released/README.md."""

import subprocess
import sys
from pathlib import Path

RELEASED = Path(__file__).with_name("released")


def test_a_program_written_for_the_release_runs(tmp_path):
    ran = subprocess.run(
        [sys.executable, RELEASED / "program.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout) == (0, "Everything worked.\n"), ran.stderr
