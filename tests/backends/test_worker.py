import pytest

from halfbeat import InputError
from halfbeat.backends.worker import Worker
from halfbeat.compute import Job

NOTICE = (
    "The Zürich office opened in March 2019. Its lease costs CHF 12,400.50 a month. "
    "It was closed last winter because a burst pipe flooded the server room and two of the upper floors."
)


@pytest.fixture(scope="module")
def worker():
    return Worker()


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("When did the office open?", "March 2019"),
        ("which office opened in 2019", "Zürich"),
        ("How much is the lease?", "CHF 12,400.50"),
        ("Why was it closed?", "a burst pipe flooded the server room and two of the upper floors"),
    ],
)
def test_answers_keep_the_sources_spelling(worker, question, answer):
    reading = worker.read(question, NOTICE, Job())
    assert answer in reading.answer
    assert len(reading.answer.split()) <= len(answer.split()) + 2
    assert NOTICE[reading.start :].startswith(reading.answer)


@pytest.mark.parametrize("source", [NOTICE, ""])
def test_a_source_without_the_answer_is_declined(worker, source):
    assert worker.read("Who wrote Hamlet?", source, Job()).answer == ""


def test_a_source_past_the_window_is_refused(worker):
    with pytest.raises(InputError, match="8192 tokens"):
        worker.read("Why?", "word " * 9_000, Job())
