import asyncio
import json
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import date

import pytest
from pydantic import TypeAdapter

from halfbeat.tools import wording
from halfbeat.tools.tool import UNKNOWN, AgentTool

CIRCLE = {}
CIRCLE["self"] = CIRCLE


def throw(error):
    raise error


def told(work, **changes):
    def book(people: int):
        return work()

    return " ".join(wording.told(replace(AgentTool.of(book), **changes).run({"people": 2})))


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (lambda: throw(SystemExit()), wording.FAILED),
        (lambda: throw(asyncio.CancelledError()), wording.FAILED),
        (lambda: throw(TimeoutError("db-7")), wording.FAILED),
        (lambda: int("row-4471"), wording.FAILED),
        (lambda: json.loads("row-4471"), wording.FAILED),
        (lambda: date.fromisoformat("row-4471"), wording.FAILED),
        (lambda: TypeAdapter(int).validate_python("row-4471"), wording.FAILED),
        (lambda: b"\xff", UNKNOWN),
        (lambda: CIRCLE, UNKNOWN),
        (lambda: {"rows": ["row"] * 2_000_000}, UNKNOWN),
    ],
)
def test_each_failure_is_an_apology_and_a_log_line(work, words, caplog):
    assert told(work) == words
    assert "The tool book failed" in caplog.text


def test_the_authors_own_value_error_is_spoken_from_any_depth():
    async def later():
        throw(ValueError("We are full."))

    assert told(later) == told(lambda: throw(ValueError("We are full."))) == f"{wording.FAILED} We are full."


def test_text_that_cannot_be_encoded_is_still_spoken():
    assert told(lambda: "Table \ud800 four").encode() == b"Table ? four."


def test_a_function_that_hangs_is_given_up_on():
    over = threading.Event()
    assert told(over.wait, timeout_s=0.1) == UNKNOWN
    over.set()


def test_a_function_that_hangs_lets_the_program_end():
    program = """
import threading
from halfbeat.tools import tool
tool.SECONDS_AT_EXIT = 0
hang = tool.AgentTool("hang", function=lambda _: threading.Event().wait())
threading.Thread(target=hang.run, args=({},)).start()
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0
