import shutil

import pytest

from halfbeat.lab.bench.answers.formats import bench_formats
from halfbeat.lab.questions.cases import CallerQuestion, Collection
from halfbeat.settings import Settings

PAGE = """# Ferry

We sail every day.

## Fares

| Ticket | One way | Return |
|---|---|---|
| Adult | $12 | $20 |
| Child | $5 | $8 |

Bring:

- A hat
- A coat
"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed.")
def test_a_page_that_chromium_prints_gives_the_same_pieces_and_reply(tmp_path):
    (tmp_path / "ferry.md").write_text(PAGE, encoding="utf-8")
    cases = [CallerQuestion(kind="fact", question="How much is an adult return?", must=[["$20"]])]
    report = bench_formats([Collection("ferry", tmp_path, cases)], ["pdf-chromium"], 1, 0, Settings())
    assert report["formats"] == [
        {"format": "pdf-chromium", "same_pieces": 1, "n": 1, "right": 1, "declined": 0, "wrong": 0}
    ]
