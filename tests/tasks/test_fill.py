"""Ordinary skeletons, filled by the real worker."""

import pytest

from halfbeat import MissingValueError
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.tasks.batch import Batch
from halfbeat.tasks.fill import fill

NAME = {"first_name": "", "last_name": ""}
ADDRESS = dict.fromkeys(("street", "city", "state", "zip"), "")


@pytest.fixture(scope="module")
def worker(agent):
    return agent.catalog.worker


@pytest.mark.parametrize(
    ("skeleton", "text", "values"),
    [
        (NAME, "John Smith is 42 years old.", ["John", "Smith"]),
        (NAME, "Dr. Anna van der Berg called.", ["Anna", "van der Berg"]),
        (NAME, "Ask for Tom.", ["Tom", None]),
        (ADDRESS, "1600 Pine Avenue, Seattle, WA 98101", ["1600 Pine Avenue", "Seattle", "WA", "98101"]),
        (ADDRESS, "Ship to 22 Elm St, Boston, MA 02108.", ["22 Elm St", "Boston", "MA", "02108"]),
        ("Balance: [amount]", "Your account balance is -$45.20.", [-45.2]),
        ("Weight: [weight in kg, number]", "500 g", [0.5]),
        ("Urgency: [urgency: low | high]", "It is urgent.", ["high"]),
        ("Paid: [yes/no]", "Invoice 77 - PAID. Settled by card at the time of purchase.", [True]),
        ("From: [start date]\nTo: [end date]", "From March 3 to March 7, 2026", ["2026-03-03", "2026-03-07"]),
        ("Name: [name]", "My name is Ana\u00a0Ruiz.", ["Ana Ruiz"]),
        ("Name: [name]", "My name is Rene\u0301e Mu\u0308ller.", ["Renée Müller"]),
    ],
)
def test_values_keep_their_meaning(worker, skeleton, text, values):
    assert [*fill(worker, parse_skeleton(skeleton), text).values.values()] == values


def test_a_date_that_reads_two_ways_is_not_called_absent(worker):
    result = fill(worker, parse_skeleton("Due: [date, required]"), "due on 04/05/2025")
    with pytest.raises(MissingValueError, match="reads two ways: 4 May 2025 or 5 April 2025") as caught:
        result.check()
    assert "holds no value" not in str(caught.value)
    assert result.confidences["Due"] < 0.5


def test_rows_get_the_same_values_and_confidences_alone_and_in_every_batch(worker, tmp_path):
    texts = ["It is urgent.", "No rush at all.", "Soon, please.", "Ana needs it today.", "Whenever suits Bo."]
    (path := tmp_path / "rows.csv").write_text("text\n" + "".join(f'"{text}"\n' for text in texts))
    skeleton = parse_skeleton("Urgency: [low | high]\nName: [name]")
    alone = [fill(worker, skeleton, text).as_json() for text in texts]
    for _ in range(5):
        for record, single in zip(Batch(path, skeleton).fill(worker), alone, strict=True):
            assert (record["values"], record["confidences"]) == (single["values"], single["confidences"])
